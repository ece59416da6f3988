// Wall time. A thread of ours looks at each of the program's in turn. One that is blocked is
// unwound from outside, from the sp and pc that /proc gives; the time of one that runs goes to its
// next CPU sample. So no waiting thread is ever signalled, and no sleep is cut short.
#pragma once

#include "inproc/probe/threads.h"

/** Starts looking, changes the period, or with 0 stops. Returns 0 or an errno. */
int wall_set_period(int64_t period_ns);

/** Sends the time that a thread has been blocked for so far. The list must be locked. */
void wall_flush(struct probe_thread *thread);

void wall_after_fork(void);
