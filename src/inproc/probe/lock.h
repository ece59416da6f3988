// Sampling of delays: one as long as the interval is always kept, and a shorter one with a chance
// in proportion to its length, standing for the whole interval. All of this keeps errno.
#pragma once

#include "inproc/probe/probe.h"

/** A wait in progress. Its stack is taken before it blocks, while it holds nobody up. */
struct lock_wait {
    const struct probe_stack *stack;
    const void *return_address;
    int64_t start_ns;
};

/** Whether a hook should measure a wait of this thread. */
static inline bool lock_hooks_are_on(void)
{
    return (PROBE(hooked_kinds) & PYRO_LOCK) && !profiler_depth;
}

int64_t lock_clock_ns(void);

struct lock_wait lock_wait_begin(const void *return_address);

/** `flags` are of enum sample_flag. */
void lock_wait_end(struct lock_wait wait, int64_t end_ns, uint32_t flags);

/** Counts a delay that is over. It unwinds only if the delay is chosen. */
void lock_count(enum event_type type, int64_t delay_ns, const void *return_address);

/** Call it in a forked child, where the parent's waiters do not exist. */
void lock_after_fork(void);
