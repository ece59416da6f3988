// Writes a name table, a range of addresses at a time.
#pragma once

#include "base/intern.h"
#include "format/name_table.h"

/** A zeroed writer is ready. */
struct name_table_writer {
    struct name_coverage coverage; // of all that was added

    struct buf places, pages; // of the pages that are complete
    size_t page_count;
    uint64_t latest_page_start;

    // The page under way.
    struct intern strings, functions, calls;
    VEC(struct name_range) ranges;
    struct buf text;
};

/**
 * Says what is at the addresses from `start` to before `end`, which must be above all earlier ones.
 * Frames without a name are left out, and so is the range if its real function has none.
 */
struct pyro_error *name_table_add(struct name_table_writer *writer, uint64_t start, uint64_t end,
                                  const struct source_frames *frames);

/** Appends the table. */
struct pyro_error *name_table_finish(struct name_table_writer *writer, const char *build_id,
                                     const name_segments *segments, struct buf *out);
void name_table_writer_deinit(struct name_table_writer *writer);
