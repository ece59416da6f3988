// What the queries ask of the store.
//
// Threads: any.
#pragma once

#include "store/catalog/catalog.h"
#include "store/dictionary.h"

struct store;

struct pyro_error *store_scan(struct store *store, const struct catalog_scan *scan);
struct pyro_error *store_times(struct store *store, const char *tenant, struct catalog_times *out);

/**
 * Receives sums[stack] for the first `count` stacks of a dictionary. Uploads to that dictionary
 * wait until it returns.
 */
typedef struct pyro_error *store_sums_fn(void *context, const struct dictionary *dictionary,
                                         const int64_t *sums, size_t count);

/**
 * Adds up profiles, which it reorders, and calls `on_sums` once for each dictionary among them.
 * What damage has made unreadable is counted under FRAME_DAMAGED, and each such file is named in a
 * line of `warnings`, which may be NULL.
 */
struct pyro_error *store_sum(struct store *store, struct catalog_profile *profiles, size_t count,
                             struct buf *warnings, store_sums_fn *on_sums, void *context);
