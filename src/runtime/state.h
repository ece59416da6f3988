// What the files of runtime/ keep for each runtime, and the languages do not see.
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "runtime/known_paths.h"
#include "runtime/language.h"

/** The names that have been read. A zeroed cache is empty and ready. */
struct frame_cache {
    struct intern codes, places; // frames without their positions, and with them
    VEC(struct code_names) of_codes;
    VEC(struct named_frame) of_places;
    struct arena memory;
};

void frame_cache_deinit(struct frame_cache *cache);

struct runtime_state {
    const struct log *log;
    struct remote memory;
    enum fitness fitness;
    struct frame_cache frames;
    struct known_paths paths;

    runtime_threads named_threads;
    int64_t named_at_ns, unknown_name_life_ns;
    struct map inner_tids; // by our id of each thread: the process's own id for it
};
