// Removes a cluster's files: those that compaction has replaced, once no node's query can be
// reading them, and those that a failure or a crash left uncommitted.
//
// Threads: whoever holds the keeper's lock; any for the last.
#pragma once

#include "base/error.h"

struct store;

/** Removes what is due in some shards. */
struct pyro_error *sweep_doomed(struct store *store, uint64_t shards);

/** After a job of this node has failed, lets all know that its blocks will never be committed. */
struct pyro_error *sweep_disown_failed_blocks(struct store *store);

/** Lists the bucket, and dooms what never will be part of the store. */
struct pyro_error *sweep_find_strays(struct store *store);

/**
 * Gives ERROR_CONFLICT if the catalog no longer has a file. A node that was cut off for long may
 * miss one for that reason, and not because it is lost.
 */
struct pyro_error *sweep_check_is_kept(struct store *store, uint64_t file);
