// Bounds on what a file can cost to read or write, however it was crafted.
#pragma once

#include "base/error.h"

/** The error for input that breaks the rules of its format. */
#define corrupt(...) error_new(PYRO_ERROR_CORRUPT, __VA_ARGS__)

/** The most bytes that format_read() inflates, and that a format which spells stacks out writes. */
#define FORMAT_MAX_BYTES ((size_t)1 << 30)

/** Returns an error once `written` bytes are too many. Stacks can repeat a long name endlessly. */
static inline struct pyro_error *check_output_size(size_t written)
{
    if (written <= FORMAT_MAX_BYTES)
        return NULL;
    return error_new(PYRO_ERROR_LIMIT, "the output would be over %zu MiB; write .pb.gz instead",
                     FORMAT_MAX_BYTES >> 20);
}

/**
 * Returns how many frames the stacks in `len` bytes may expand to. Formats that refer to inlined
 * calls or to the open stack could otherwise describe the square of their size.
 */
static inline size_t frame_allowance(size_t len)
{
    return ((size_t)1 << 20) + 16 * len;
}

/**
 * Returns how many of those frames may be in distinct stacks, which take memory. Padding makes any
 * file large and costs nothing once gzipped, so beyond a point this grows slowly.
 */
static inline size_t kept_frame_allowance(size_t len)
{
    return MIN(frame_allowance(len), ((size_t)16 << 20) + len);
}

/** Returns how many bytes of names may be put together from the pieces in `len` bytes. */
static inline size_t name_allowance(size_t len)
{
    return ((size_t)32 << 20) + MIN(16 * len, ((size_t)32 << 20) + len);
}

/** Takes `cost` from an allowance of `what`, or returns an error. */
static inline struct pyro_error *spend(size_t *allowance, size_t cost, const char *what)
{
    if (cost > *allowance)
        return error_new(PYRO_ERROR_LIMIT, "expands to far more %s than fit its size", what);
    *allowance -= cost;
    return NULL;
}
