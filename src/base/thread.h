// Threads of our own, which may live in somebody else's process.
#pragma once

#include <pthread.h>

#include "base/error.h"

/** For thread variables. Keep them few: a library that is dlopened has little room for them. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/**
 * While not 0, this thread works for the profiler: what it allocates or waits for is not profiled,
 * and neither are the threads that it starts. It is 1 throughout a thread from thread_start().
 */
extern THREAD_LOCAL unsigned profiler_depth;

/** Raises profiler_depth until the scope ends. */
#define INSIDE_PROFILER                                                                            \
    AUTO(leave_profiler) __attribute__((unused)) unsigned depth_ = ++profiler_depth
static inline void leave_profiler(const unsigned *unused)
{
    (void)unused;
    profiler_depth--;
}

/** Starts a joinable thread with every signal blocked. `name` is static and at most 15 bytes. */
struct pyro_error *thread_start(const char *name, void *(*run)(void *), void *argument,
                                pthread_t *out);

/** Whether a thread came from thread_start(). */
bool thread_is_ours(pid_t tid);

/** Whether one may exist for which that is not true yet. Ask this first. */
bool thread_may_be_starting(void);
