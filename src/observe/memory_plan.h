// How a cap on the profiler's memory is shared out. In a zeroed plan each part has its own limit.
#pragma once

#include "base/error.h"

/** All are in bytes, but for `open_files`. */
struct memory_plan {
    size_t child;  // which reads symbols
    size_t tables; // the pages of binaries' unwind tables that have been read
    size_t ring;   // of samples
    size_t heap;   // all that is allocated, which includes the four below
    size_t sites, tally, names, generated_names;
    size_t open_files; // binaries; each may take two descriptors
};

struct pyro_error *memory_plan_make(size_t cap, struct memory_plan *out);

/** Readies the allocator and new threads. Call it before any thread has been started. */
void memory_plan_prepare(void);

/** From now on, allocations beyond the plan fail, which costs samples and never the process. */
void memory_plan_enforce(const struct memory_plan *plan);

/** Whether the heap is so full that caches should be emptied. */
bool memory_plan_is_tight(const struct memory_plan *plan);
