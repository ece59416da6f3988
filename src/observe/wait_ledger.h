// Puts waits into the tally: those that have ended, and those that go on. A thread that is found in
// a long wait is a sleeper. Its stack is read once, and its row gets time at every survey.
//
// Threads: one at a time.
#pragma once

#include "observe/tally.h"
#include "observe/wait_probe.h"

/** The leaf of a wait for a CPU: after being preempted, or after being woken. */
#define FRAME_RUNNABLE "[runnable]"

/** Zero it, and set the first six fields. */
struct wait_ledger {
    struct tally *tally;
    struct tracker *tracker;
    struct sample_consumer *consumer; // gets sleepers' stacks, and hands their rows back
    int64_t period_ns;
    uint32_t stack_limit;
    const struct log *log;

    struct wait_probe *probe;
    struct map sleepers; // by tid
    struct sleeper *describing;
    int64_t surveyed_ns, next_survey_ns;
};

/** Does nothing for a sampler without waits. The sampler must outlive the ledger. */
struct pyro_error *wait_ledger_start(struct wait_ledger *ledger, const struct sampler *sampler,
                                     const struct target *target);
void wait_ledger_deinit(struct wait_ledger *ledger);

/** Counts a sample and returns true if it is the end of a sleeper's wait, which needs no unwinding.
 */
bool wait_ledger_wake(struct wait_ledger *ledger, const struct raw_sample *sample);

/** Counts any other sample of waiting. `row` may be TALLY_FULL. */
void wait_ledger_add(struct wait_ledger *ledger, uint32_t row, const struct raw_sample *sample);

/**
 * Looks for sleepers, and counts their time so far, if that is due or the tally is about to close.
 * The sampler and the tracker must just have been drained up to `now_ns`.
 */
void wait_ledger_survey(struct wait_ledger *ledger, int64_t now_ns, bool is_closing);

/** Moves the sleepers from a tally that has closed to the one that has taken its place. */
void wait_ledger_carry_over(struct wait_ledger *ledger, const struct tally *closed);
