// What exec, connect and record share: a target, started or found, with a profiler on it.
#pragma once

#include "base/buf.h"
#include "cli/child.h"
#include "cli/samplers.h"

/** A zeroed session has not been started. */
struct session {
    uint32_t kinds;
    struct samplers samplers;
    struct buf description; // of the modes in use
    struct child child;     // if we started the target
    fd_list waits;          // for signals, and for the end of a target that we did not start
    bool has_ended;
};

/**
 * Starts `argv` as `identity` and profiles it, or with a NULL `argv` profiles flags->pid. From here
 * on signals are blocked, in later threads too. An error may set the exit *status.
 */
struct pyro_error *session_start(struct session *session, const struct session_flags *flags,
                                 char **argv, const struct identity *identity,
                                 const struct log *log, int *status);

/** For a caller with a profiler of its own. The session ends at a signal, or with `pid` if
 * positive. */
struct pyro_error *session_await(struct session *session, pid_t pid);

/** Waits for the end, for at most `timeout_ns` unless that is negative. Returns whether it came. */
bool session_wait(struct session *session, int64_t timeout_ns);

void session_deinit(struct session *session);
