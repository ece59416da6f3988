// The profiler that works from outside a process. A thread of its own unwinds samples as they
// arrive; they get their names when they are collected.
#pragma once

#include "base/log.h"
#include "inproc/kinds.h"
#include "observe/attach.h"
#include "observe/memory_plan.h"
#include "runtime/poller.h"

enum observer_mode {
    OBSERVER_BEST,
    OBSERVER_BPF,
    OBSERVER_PERF
};

struct observer_options {
    struct target target;
    enum observer_mode mode;
    uint32_t kinds; // of PYRO_CPU, PYRO_WALL and KIND_OFF_CPU; all but the first need BPF
    uint32_t hz;
    uint32_t stack_limit;      // bytes of a stack that BPF mode copies
    uint32_t cached_modules;   // see struct symbolizer_options
    int64_t naming_time_ns;    // how long one collection may spend on names
    bool with_threads;         // samples carry LABEL_THREAD_NAME
    bool with_interpreters;    // BPF mode shows their frames
    bool only_lock_holder;     // leave out the Python threads that do not hold the GIL
    struct jit *jit;           // or NULL; it must outlive the observer
    struct poller *poller;     // if not NULL, what it covers is left out
    struct labeller *labeller; // if not NULL, it labels or drops each process
    struct memory_plan memory;
    const struct log *log;
};

struct observer;

/** Starts sampling. */
struct pyro_error *observer_create(const struct observer_options *options, struct observer **out);
void observer_destroy(struct observer *observer);
DEFINE_RELEASE(observer_release, struct observer, observer_destroy)

/** Returns the backend for one kind. It needs no start, and does not own the observer. */
struct pyro_backend observer_backend(struct observer *observer, const struct kind *kind);

/** Says which mode is in use and, if it is not the best, why. */
const char *observer_describe(const struct observer *observer);

/** Returns how many samples have been unwound so far. Threads: any. */
uint64_t observer_sample_count(const struct observer *observer);
