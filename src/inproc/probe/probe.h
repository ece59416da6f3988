// The part of the profiler that runs on the program's own threads: in its signal handler, and in
// the functions that we hook.
//
// This folder and src/unwind are also the whole of the preload library. That is loaded into
// programs of any glibc or musl, so they call only the plainest libc functions, nothing of libm,
// and report failure as an errno. They never call malloc or take a pthread lock, never block the
// host and keep its errno.
#pragma once

#include "base/thread.h"
#include "inproc/region.h"
#include "pyrometer.h"

enum {
    DEFAULT_HZ = 100,
    MAX_HZ = 10000,
    DEFAULT_DEPTH = 1024,
    DEFAULT_HEAP_INTERVAL = 512 * 1024,
    MAX_HEAP_INTERVAL = 1 << 30,
    DEFAULT_LOCK_INTERVAL_NS = 100 * 1000,
};

struct probe_settings {
    uint32_t kinds; // enum pyro_kind
    uint32_t
        hooked_kinds; // those of PYRO_HEAP and PYRO_LOCK that hooks feed, not only record calls
    uint32_t hz, max_depth;
    uint64_t heap_interval_bytes, lock_interval_ns;
    bool use_perf_events;
};

/** The settings in force, which change while hooks run. Read them with PROBE(). */
struct probe {
    _Atomic uint32_t kinds, hooked_kinds, max_depth;
    _Atomic uint64_t heap_interval_bytes, lock_interval_ns;
    struct region *_Atomic region; // set before any kind, and never unmapped but in a forked child
};
extern struct probe probe __attribute__((visibility("hidden")));
#define PROBE(field) atomic_load_explicit(&probe.field, memory_order_relaxed)

/** Returns this thread's next random number. */
uint64_t probe_random(void);

struct probe_stack;

/**
 * Unwinds the calling thread, outside any signal handler of ours, with profiler_depth raised. The
 * stack begins at the frame that `return_address` returns to. It is valid until this thread's next
 * capture. NULL if the thread cannot be sampled just now.
 */
const struct probe_stack *probe_capture(const void *return_address);

struct probe_values {
    int64_t amount, extra;
    uint64_t block;
    uint32_t live_slot; // read only if `block` is set
    uint32_t flags;     // of enum sample_flag, beside those of the stack
};

/** Sends a sample with this thread's name and tags. False if it was counted as lost: NULL always
 * is. */
bool probe_emit(enum event_type type, const struct probe_stack *stack, struct probe_values values);

/** Gives the probe its zeroed region, before the first probe_configure() of each process. */
void probe_set_region(struct region *region);

/** Starts, changes or, with no kinds, stops profiling. One call at a time. Returns 0 or an errno.
 */
int probe_configure(const struct probe_settings *settings);

/** Call it in a forked child, before it sets a region: all is stopped, and the parent's is dropped.
 */
void probe_after_fork(void);

/** Looks for threads that started or ended without passing through our hooks. */
void probe_find_threads(void);

/** Sends the time that threads have used since their last samples, so that totals are whole. */
void probe_flush(void);
