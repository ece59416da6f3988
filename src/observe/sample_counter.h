// Counts each raw sample in the row of its stack, and makes the rows add up to the CPU time that
// the kernel counted. Threads: one at a time.
#pragma once

#include <stdatomic.h>

#include "observe/observer.h"
#include "observe/stack_walk.h"
#include "observe/wait_ledger.h"

struct sample_counter {
    struct sample_consumer consumer;
    const struct observer_options *options;
    int64_t period_ns;

    struct tracker tracker;
    struct interpreters interpreters;
    struct stack_walker walker;
    struct wait_ledger ledger;

    struct tally tally;
    bool has_overflowed;               // the tally, under a memory plan
    bool has_dropped;                  // a process, by its labels
    int64_t accounted_ns;              // CPU time that has gone into tallies
    atomic_uint_fast64_t sample_count; // which any thread may read
};

/** `counter` must be zeroed, and must not move. It needs deinit even after an error. */
struct pyro_error *sample_counter_init(struct sample_counter *counter,
                                       const struct observer_options *options);
void sample_counter_deinit(struct sample_counter *counter);

/** Lets it follow interpreters, if the sampler can. Call it before anything is attached. */
void sample_counter_use_sampler(struct sample_counter *counter, const struct sampler *sampler);

/** Places the CPU time that the clocks have counted since the start and no sample covers. */
void sample_counter_settle(struct sample_counter *counter, int64_t counted_ns, bool is_last);

/** Returns the tally, for the caller to free, and starts another. */
struct tally sample_counter_take(struct sample_counter *counter);
