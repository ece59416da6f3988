// What interrupts one thread as it uses CPU time. Neither source ever makes a system call fail with
// EINTR, holds a descriptor, or outlives a fork or an exec.
#pragma once

#include <signal.h>

#include "base/macros.h"

/**
 * SIGURG, or SIGWINCH once the program has claimed that. By default both are ignored, so a tick
 * that finds no handler of ours does no harm. Programs that catch every fatal signal, as sort and
 * bash do SIGPROF, leave them alone.
 */
extern _Atomic int tick_signal __attribute__((visibility("hidden")));

/** A zeroed ticker is stopped. */
struct ticker {
    // A perf event, where allowed. It is precise at any rate, but silent while in the kernel.
    void *event_page;
    // A timer on the thread's CPU clock, which fires no more often than the kernel's own tick.
    int timer;
    bool has_timer;
};

/** Returns 0 or an errno. */
int ticker_start(struct ticker *ticker, pid_t tid, int64_t period_ns, bool try_perf_event);
void ticker_stop(struct ticker *ticker);

/** Makes the timer fire after `first_ns` of CPU time, and then every `period_ns`. Signal-safe. */
void ticker_set_timer(const struct ticker *ticker, int64_t first_ns, int64_t period_ns);

enum tick_source {
    TICK_OF_HOST,
    TICK_OF_EVENT,
    TICK_OF_TIMER
};

/** Signal-safe. */
enum tick_source tick_source_of(const siginfo_t *info);
