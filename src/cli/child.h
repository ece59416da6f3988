// The program that we run. We stand in for it: it gets our signals, and we end as it does.
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "cli/identity.h"

/** What we were started with and have since changed. The child gets it back. */
struct inheritance {
    sigset_t signal_mask;
    struct rlimit file_limit;
};

/** A zeroed child has not been started. */
struct child {
    pid_t pid;
    const char *program;
    int channel; // open while it is held
    bool is_held, shares_terminal, has_ended;
    int wait_status;
};

/**
 * Forks a child that waits just before its exec, so that profiling can be set up first. It gets
 * any `variables`, which end with NULL. Call it with all signals blocked.
 */
struct pyro_error *child_hold(struct child *child, char **argv, const struct identity *identity,
                              const struct inheritance *inheritance, char *const *variables);

/** Lets it exec. If that fails, *status is what a shell would give: 127 or 126. */
struct pyro_error *child_release(struct child *child, int *status);

/** Acts on a signal that we received: passes it on, or notes that the child stopped or ended. */
void child_handle_signal(struct child *child, const struct signalfd_siginfo *signal);

/** Returns its exit code, or minus the signal that ended it. */
int child_status(const struct child *child);

/** Ends a child that is still held. One that was released is never harmed. */
void child_deinit(struct child *child);
