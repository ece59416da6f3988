// The record that ends a block, and says what is in it and where. docs/storage.md has the format.
#pragma once

#include "store/block/label_index.h"
#include "store/cache.h"
#include "store/record.h"
#include "store/rows.h"

/** A record of vectors. Those of a bundle count as one run of bytes. */
struct page {
    uint64_t start; // in that run
    struct place place;
};

typedef VEC(struct page) page_list;

struct block_series {
    int64_t first_ms, last_ms;
    uint64_t rows_at; // in its type's record
    uint32_t row_count;
};

/** The group of a roll-up over all series of its type. Any other is a label's pair, plus 1. */
#define GROUP_OF_ALL 0

/** The sum of a group's profiles of one type from one time to another, inclusive. */
struct rollup {
    struct stored_profile sum; // whose time is the first
    int64_t last_ms;
    uint32_t group;
    bool is_weighted; // each profile counts `weight_ms` times
};

struct block_type {
    const char *id;
    uint32_t first_series, series_count;
    struct place rows, summary;
    VEC(struct rollup) rollups; // those of the most profiles first
};

struct block_index {
    struct cached cached;
    uint32_t stack_count;
    struct place lines, calls;
    VEC(const char *) build_ids; // whose symbols could name some frame
    page_list pages;
    struct label_index labels;
    VEC(struct block_series) series; // by type
    VEC(struct block_type) types;
    struct arena arena;
};

/** Returns an empty one, for cached_unref(), or NULL when out of memory. */
struct block_index *block_index_create(void);

/** `labels` is what label_index_encode() gave. */
void block_index_encode(const struct block_index *index, const struct buf *labels, struct buf *out);

/** Fills an empty index from a record of `file`. */
struct pyro_error *block_index_decode(struct block_index *index, uint64_t file,
                                      struct reader encoded);

size_t block_index_bytes(const struct block_index *index);
