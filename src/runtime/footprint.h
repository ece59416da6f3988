// A copy of the memory that a thread's recent walks have read, made with one system call.
//
// The thread runs on meanwhile. So its frames are copied twice, and the pointer to the innermost
// one is copied in between: frames that are alike in both copies were there at that moment.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "runtime/remote.h"

enum footprint_part {
    FOOTPRINT_HEAD,   // what a walk's begin reads
    FOOTPRINT_BEFORE, // what its steps read
    FOOTPRINT_AFTER,  // the same, copied again
    FOOTPRINT_FIXED,  // what either reads with walk_read_fixed()
};

/** A zeroed footprint is empty and ready. It serves one thread. */
struct footprint {
    enum footprint_part part; // that walk_read() reads
    bool has_missed;          // it read what was not copied, and so will be the next time

    // The rest belongs to footprint.c.
    VEC(struct extent) extents;
    struct map by_page;
    uint32_t age, uses;
    VEC(struct copy_step) steps; // empty once the extents are no longer those of the last copy
    VEC(struct iovec) pieces;
    VEC(uint8_t) bytes;
};

void footprint_deinit(struct footprint *footprint);

/** Forgets what has not been read for some time. Call it once for each sample. */
void footprint_age(struct footprint *footprint);

void footprint_copy(struct footprint *footprint, struct remote *remote);
