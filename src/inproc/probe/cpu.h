// Turns a thread's ticks into samples, each weighted by the thread's CPU clock. So totals are the
// kernel's, whatever rate the ticks come at.
#pragma once

#include <ucontext.h>

#include "inproc/probe/threads.h"

/** `is_new` counts the thread's time from its very start. Returns 0 or an errno. */
int cpu_start(struct probe_thread *thread, int64_t period_ns, bool use_perf_events, bool is_new);

/** Sends the time that the thread has used since its last sample. */
void cpu_flush(struct probe_thread *thread);

/** Flushes too. It does nothing to a thread that is not sampled. */
void cpu_stop(struct probe_thread *thread);

/** Samples the calling thread, with every signal blocked. Signal-safe. */
void cpu_on_tick(struct probe_thread *thread, enum tick_source source, const ucontext_t *context);
