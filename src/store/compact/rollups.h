// Builds the roll-ups of one type of a block: over five minutes, an hour and the whole block, and
// across all series or those that share a label. It keeps those that are far smaller than their
// profiles, so a fleet gets as many as repay their room.
#pragma once

#include "store/compact/block_file.h"
#include "store/compact/gather.h"

struct rollups {
    // The caller sets these, and zeroes the rest.
    struct block_file *file;
    struct block_type *type;
    const struct label_index *labels;
    const struct call_table *calls;

    VEC(struct rollup_group) groups;
    int64_t *sums; // by stack, and all 0 between uses
    struct vector scratch;
    struct buf packed;
};

/** Chooses the groups. The type's series must have their row counts in the file's index. */
struct pyro_error *rollups_begin(struct rollups *rollups, bool with_weighted);
void rollups_deinit(struct rollups *rollups);

/** Adds the rows of one hour, whose `at` is a place in `vectors`. */
struct pyro_error *rollups_add_hour(struct rollups *rollups, const struct gathered_row *rows,
                                    size_t count, const struct buf *vectors);

/** Writes those of the whole block, and the summary. */
struct pyro_error *rollups_finish(struct rollups *rollups);
