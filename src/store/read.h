// Reads the vectors and the stacks of a view's bundles. What damage has made unreadable is counted
// under FRAME_DAMAGED. An upload waits at most for a snapshot to be taken, however slow the reader.
//
// Threads: any, but one at a time for each reader.
#pragma once

#include "store/call_table.h"
#include "store/snapshot.h"
#include "store/vector.h"
#include "store/view.h"

/** Set the first fields of a zeroed one. */
struct store_reader {
    struct store_view *view;
    bool keeps_pages; // of an epoch, for reading them in any order

    const struct bundle *bundle; // the open one
    size_t stack_count;          // of its dictionary, which has the stacks of all that was scanned

    const struct dictionary *dictionary; // once it is needed
    struct dictionary loaded;
    struct snapshot snapshot;
    struct epoch *epoch;
    struct cached *loaded_epoch;
    struct cached_calls *calls;

    struct record_buffer buffer;
    const struct page *page; // that `payload` is of
    struct reader payload;   // which has failed if that is damaged
    struct reader *kept;     // by page
    struct arena kept_bytes;
};

/** Leaves it ready to open another bundle. */
void store_reader_deinit(struct store_reader *reader);

/** Opens a bundle in place of the last. */
struct pyro_error *store_reader_open(struct store_reader *reader, uint32_t bundle);

/**
 * Has the disk start on the vectors of a block from `start` to `end`, which will be read soon.
 */
void store_reader_expect(struct store_reader *reader, uint64_t start, uint64_t end);

/** Gives a profile's packed vector, before its scale, until the next call. It has failed if it is
 * damaged. */
struct pyro_error *store_reader_vector(struct store_reader *reader,
                                       const struct stored_profile *profile, struct reader *out);

/** Adds `weight` times a profile of the open bundle to sums[stack]. */
struct pyro_error *store_reader_add(struct store_reader *reader,
                                    const struct stored_profile *profile, int64_t weight,
                                    int64_t *sums);

/** Appends a profile's pairs. */
struct pyro_error *store_reader_pairs(struct store_reader *reader,
                                      const struct stored_profile *profile, struct vector *out);

/** Appends a profile's spans. */
struct pyro_error *store_reader_spans(struct store_reader *reader,
                                      const struct stored_profile *profile, struct vector *out);

/** Gives the stacks with their lines and addresses. */
struct pyro_error *store_reader_lines(struct store_reader *reader, const struct dictionary **out);

/** Frees those. Vectors can still be read. */
void store_reader_drop_lines(struct store_reader *reader);

/**
 * Gives a block's tree of functions, which is far quicker to read; or NULL if there is none.
 * Another thread may read vectors meanwhile.
 */
struct pyro_error *store_reader_calls(struct store_reader *reader, const struct call_table **out);

/** Fills the empty `out` with the packed tree of a STORED_WHOLE, unless that is damaged. */
struct pyro_error *store_reader_summary(struct store_reader *reader,
                                        const struct stored_profile *whole, struct buf *out);
