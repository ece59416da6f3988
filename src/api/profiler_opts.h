// A caller's options for the profiler, checked and kept.
#pragma once

#include "base/arena.h"

#define THREAD_TAG_FLAGS (PYRO_PROFILER_TAG_THREAD_NAME | PYRO_PROFILER_TAG_THREAD_ID)
#include "base/error.h"

struct kept_profiler_opts {
    struct pyro_profiler_opts opts;
    struct arena blocklist;
};

/** Checks a caller's options, which may be NULL, and copies them whole into a zeroed `kept`. */
struct pyro_error *kept_profiler_opts_init(struct kept_profiler_opts *kept,
                                           const struct pyro_profiler_opts *opts);
void kept_profiler_opts_deinit(struct kept_profiler_opts *kept);
