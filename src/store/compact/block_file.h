// A block's file while it is written: its records, and its vectors in compressed pages.
#pragma once

#include "store/blob/blob.h"
#include "store/block/index.h"

struct block_file {
    struct file_draft draft;
    struct blob_draft *blob;
    struct block_index *index;
    struct buf page;
    uint64_t page_start;
};

/** `file` must be zeroed, and needs deinit even after an error. */
struct pyro_error *block_file_begin(struct block_file *file, struct blobs *blobs, uint64_t id);
void block_file_deinit(struct block_file *file);

/** Writes a record, and leaves `payload` empty. */
struct pyro_error *block_file_add(struct block_file *file, enum record_kind kind,
                                  struct buf *payload, struct place *out);

/** Writes a packed vector, and says in `row` where it lies. */
struct pyro_error *block_file_add_vector(struct block_file *file, const void *packed, size_t len,
                                         struct stored_profile *row);

/** Has the next vector start a page, as it will not be read with those before it. */
struct pyro_error *block_file_end_page(struct block_file *file);

/** Writes the index, and makes the file durable. `labels` is as for block_index_encode(). */
struct pyro_error *block_file_finish(struct block_file *file, const struct buf *labels,
                                     struct place *index);
