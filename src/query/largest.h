// Finds the nth largest of some numbers, as they come.
#pragma once

#include "base/vec.h"

/** Set `count`, which must not be 0, in a zeroed one. */
struct largest {
    size_t count;
    VEC(int64_t) heap; // the smallest first
};

/** False when out of memory. */
MUST_USE bool largest_offer(struct largest *largest, int64_t number);

/** Returns the smallest of the `count` largest, or 0 while there have been fewer. */
static inline int64_t largest_floor(const struct largest *largest)
{
    return largest->heap.len == largest->count ? largest->heap.items[0] : 0;
}

static inline void largest_deinit(struct largest *largest)
{
    vec_deinit(&largest->heap);
}
