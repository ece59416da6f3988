// The part of a scan that looks into one block.
#pragma once

#include "store/scan.h"

/** Gives a block's index, for cached_unref(). */
struct pyro_error *block_index_of(struct store *store, const struct catalog_bundle *row,
                                  struct block_index **out);

/** Also loads the bundle's index, unless that is damaged. */
struct pyro_error *block_scan(struct store_view *view, uint32_t bundle,
                              const struct store_scan *scan);

/** An epoch has none. */
static inline struct place place_of_index(const struct catalog_bundle *row)
{
    return (struct place){FILE_OF_BLOCK(row->id), row->size - row->index_len, row->index_len};
}
