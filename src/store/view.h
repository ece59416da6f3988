// The bundles that a query or a compaction has found. They can be read for as long as the view is
// open, whatever is compacted or deleted meanwhile, and no lock is held.
//
// Threads: one while it scans; then any number of readers.
#pragma once

#include "store/block/index.h"
#include "store/garbage.h"

struct bundle {
    struct catalog_bundle row;
    struct block_index *index; // of a block
    page_list pages;           // of an epoch
};

/** Set the first fields of a zeroed one. */
struct store_view {
    struct store *store;
    struct buf *warnings; // gets a line for each damaged file; may be NULL
    bool refuses_damage;  // to a block, which is otherwise read around

    VEC(struct bundle) bundles;
    struct arena arena;

    bool is_open;
    struct garbage_hold hold;
    pthread_mutex_t lock; // guards the warnings, and this
    struct map warned;
};

/** Starts holding back garbage. It may be called again. */
void store_view_open(struct store_view *view);
void store_view_deinit(struct store_view *view);

/** Adds a line to the warnings, unless it is there. */
PRINTF_LIKE(2, 3) void store_view_warn(struct store_view *view, const char *format, ...);

/** Takes `error`. If it is damage to the file, reports that and sets *is_damaged. Else returns it.
 */
struct pyro_error *store_view_absorb(struct store_view *view, uint64_t file,
                                     struct pyro_error *error, bool *is_damaged);

/** Holds the record that was read last. A zeroed one is ready. */
struct record_buffer {
    struct buf stored, plain;
};

void record_buffer_deinit(struct record_buffer *buffer);

/** The payload lasts until the buffer is used again. */
struct pyro_error *record_read(struct blobs *blobs, struct place place, enum record_kind kind,
                               struct record_buffer *buffer, struct reader *payload);

/** Says that a record will be read soon, if the blobs are far enough away for that to pay. */
void record_expect(struct blobs *blobs, struct place place);

/** The keys under which a block's records are cached, and an epoch's dictionary. */
#define CACHED_INDEX(id) (2 * (id))
#define CACHED_CALLS(id) (2 * (id) + 1)
#define CACHED_EPOCH(id) CACHED_INDEX(id)
