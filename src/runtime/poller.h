// Samples interpreters by reading their memory, which needs no more than the right to do that. A
// thread of its own does the reading, and the target is never paused.
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/log.h"
#include "profile/profile.h"

/** Stands for the stack of an interpreter's thread that has no interpreter frames. */
#define FRAME_NATIVE "[native]"

struct poller_options {
    pid_t pid;
    bool with_subprocesses;

    /** The process may exec, load or start an interpreter later, so none now is no error. */
    bool is_patient;

    /**
     * The kinds of which another sampler takes what poller_covers() denies. From these the poller
     * leaves out threads while they have no interpreter frames.
     */
    uint32_t shared_kinds;

    uint32_t kinds; // PYRO_CPU, PYRO_WALL or both
    uint32_t hz;
    uint32_t max_depth;     // 0: as deep as a walk goes
    bool only_lock_holder;  // leave out the Python threads that do not hold the GIL
    bool with_threads;      // samples carry LABEL_THREAD_NAME and LABEL_THREAD_ID
    bool with_process_name; // as the root of every stack
    const struct log *log;

    /** Appends the tags of a thread of this process, as pairs of C strings. It may be NULL. */
    void (*read_tags)(pid_t tid, struct buf *out);
    bool is_guest; // in somebody else's process, whose descriptors it keeps out of; `log` is NULL
};

struct poller;

/** Starts sampling. */
struct pyro_error *poller_create(const struct poller_options *options, struct poller **out);

/** The same, but it returns before the target has been looked at, and so tells of no trouble. */
struct pyro_error *poller_create_without_waiting(const struct poller_options *options,
                                                 struct poller **out);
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

/** All the CPU time that it has accounted for, collected or not. Threads: any. */
int64_t poller_cpu_ns(const struct poller *poller);
