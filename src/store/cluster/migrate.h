// Copies an embedded store into a cluster, which may be in use and may hold other data.
#pragma once

#include "base/buf.h"
#include "store/store.h"

struct migration_progress {
    uint64_t blocks, all_blocks, bytes, all_bytes; // those of earlier attempts included
    uint64_t documents;
    struct buf damage; // a line for each file that was left out
};

/**
 * Compacts `from`, and copies what no earlier call has. Both stores must be maintained by hand, and
 * `to` must have written nothing. `show` is called at the start, and after each block.
 */
struct pyro_error *store_migrate(struct store *from, struct store *to,
                                 void (*show)(const struct migration_progress *),
                                 struct migration_progress *progress);
