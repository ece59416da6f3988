// Compaction, retention and deletion, on request. The store does the first two by itself.
//
// Threads: any. The calls take turns, and block until they are done.
#pragma once

#include "store/block/label_index.h"

struct store;

/**
 * Does what is due. With `is_eager` it also compacts all that has been acknowledged, into as few
 * blocks as it can.
 */
struct pyro_error *store_maintain(struct store *store, bool is_eager);

/** A tenant's profiles in a range, of the series that a filter admits. */
struct store_deletion {
    const char *tenant;
    int64_t start_ms, end_ms; // inclusive
    struct label_filter filter;
};

/**
 * Deletes them from all that has been acknowledged, with the stacks and labels that nothing else
 * uses. After an error some may be gone, and calling it again deletes the rest.
 */
struct pyro_error *store_delete(struct store *store, const struct store_deletion *deletion);

struct pyro_error *store_deletion_matches(const struct store_deletion *deletion,
                                          struct series_labels labels, bool *out);
