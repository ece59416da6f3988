// Samples interpreters by reading their memory, which needs no more than the right to do that. A
// thread of its own does the reading, and the target is never paused.
#pragma once

#include <sys/types.h>

#include "base/log.h"
#include "profile/profile.h"

struct poller_options {
    pid_t pid;
    bool with_subprocesses;

    /** The process may exec an interpreter, load one or start one later, so none now is no error.
     */
    bool is_patient;
    uint32_t kinds; // PYRO_CPU, PYRO_WALL or both
    uint32_t hz;
    bool only_lock_holder;  // leave out the Python threads that do not hold the GIL
    bool with_threads;      // samples carry LABEL_THREAD_NAME and LABEL_THREAD_ID
    bool with_process_name; // as the root of every stack
    const struct log *log;
};

struct poller;

/** Starts sampling. */
struct pyro_error *poller_create(const struct poller_options *options, struct poller **out);
void poller_destroy(struct poller *poller);
DEFINE_RELEASE(poller_release, struct poller, poller_destroy)

void poller_stop(struct poller *poller);

/** Gives one kind's samples since the last call for that kind. Threads: one at a time. */
struct pyro_error *poller_collect(struct poller *poller, enum pyro_kind kind,
                                  struct pyro_profile **out);

/**
 * Whether the poller accounted for a thread's time at a moment of the monotonic clock, within the
 * last minute. Another sampler on the same target then leaves that sample out. Threads: any.
 */
bool poller_covers(struct poller *poller, pid_t pid, pid_t tid, int64_t time_ns);

/** Threads: any. */
uint64_t poller_sample_count(const struct poller *poller);
