// The dictionaries of epochs that this process does not hold, as another node writes them or they
// were evicted. A later query reads only the parts that have come since.
//
// Threads: any.
#pragma once

#include "store/snapshot.h"
#include "store/view.h"

/**
 * Fills a zeroed snapshot with a dictionary that covers the epoch's parts. *holder must outlive it,
 * and then go to cached_unref(), also after an error.
 */
struct pyro_error *epoch_cache_read(struct store_view *view, const struct catalog_bundle *epoch,
                                    struct snapshot *out, struct cached **holder);
