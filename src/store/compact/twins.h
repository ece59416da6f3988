// A CPU profile's nanoseconds are its counts times the period. Such a type is the twin of the
// other: it has the same vectors and roll-ups, with a scale, and takes room only for its rows.
#pragma once

#include "store/compact/gather.h"

/** A type of a block in the making, with its rows by series and time. */
struct typed_rows {
    struct block_type *type;
    struct gathered_row *rows;
    size_t count;

    const struct typed_rows *original; // if it is a twin
    uint32_t scale;
};

/** Finds the twins among types of which none is written yet. */
void twins_find(struct typed_rows *types, size_t count);

/** Gives a twin the rows and roll-ups of its original, which has been written. */
struct pyro_error *twin_follow(struct typed_rows *twin);
