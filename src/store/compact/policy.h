// Decides what upkeep does with the bundles that there are, and has it done.
//
// Threads: whoever holds the keeper's lock.
#pragma once

#include "base/error.h"

struct store;

/**
 * Does what is due. With `is_eager`, every day's blocks are merged without waiting for more. A job
 * that fails does not stop the others, and the first such error is returned. In a cluster it looks
 * only at the services of some shards, which are bits. Unless eager, it leaves to the keeper's next
 * round what it has not done in some seconds.
 */
struct pyro_error *policy_apply(struct store *store, uint64_t shards, bool is_eager);

/** Returns for how long an epoch may stay open. */
int64_t policy_epoch_ms(const struct store *store);
