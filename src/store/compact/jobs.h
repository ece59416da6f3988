// The changes that upkeep makes to the store. Each is one commit, or a failure that changes
// nothing.
//
// Threads: whoever holds the keeper's lock.
#pragma once

#include "store/compact/gather.h"

/** About the most that a merge takes. S3 takes no more than 5 GB with one request. */
#define MAX_MERGED_BYTES (UINT64_C(2) << 30)

struct pyro_error *job_drop(struct store *store, const struct catalog_bundle *bundles,
                            size_t count);

/** Replaces a bundle with a block for each day of the content. */
struct pyro_error *job_rewrite(struct store *store, const struct catalog_bundle *bundle,
                               struct block_content content);

/** Replaces two or more of these blocks of one key and day, from the first on, with one. */
struct pyro_error *job_merge(struct store *store, const struct catalog_bundle *blocks,
                             size_t count);
