// What the catalog holds of one part of an epoch: the series that are new, and a row per profile.
#pragma once

#include "base/intern.h"
#include "store/rows.h"

/** Starts an index with the series of an epoch from id `first` on. */
void part_index_begin(const struct intern *series, uint32_t first, struct buf *out);

/** Adds a row, whose `at` counts from the start of the part's vectors. */
void part_index_add(struct buf *out, uint32_t series, struct stored_profile *last,
                    const struct stored_profile *row);

/** The parts of an epoch, read in order into a zeroed one. It points into them. */
struct epoch_index {
    VEC(struct reader) series; // their packed labels
    VEC(struct epoch_row {
        struct stored_profile profile;
        uint32_t series;
    })
    rows;
    uint64_t vector_bytes;
};

struct pyro_error *epoch_index_read(struct epoch_index *index, struct reader part);
void epoch_index_deinit(struct epoch_index *index);
