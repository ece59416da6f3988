// The parts of a store, for the files of this folder.
#pragma once

#include "store/cache.h"
#include "store/compact/keeper.h"
#include "store/garbage.h"
#include "store/writer.h"

struct store {
    struct store_options options; // with the defaults filled in, and its own copy of the path
    const char *name;             // for messages: the path, or the bucket
    int folder;                   // holds the lock; -1 in a cluster
    struct node *node;            // NULL unless it is in a cluster
    struct catalog *catalog;
    struct blobs *blobs;
    struct epochs epochs;
    struct writer *writer;
    struct keeper keeper;
    struct garbage garbage;
    struct cache cache;

    pthread_mutex_t shelf_lock; // held by whoever changes documents
    struct active_series active;
    struct reports reports;

    pthread_mutex_t damage_lock;
    struct map damaged_files;
};

/** Removes the files that nothing needs any more, as far as it can. Hold the keeper's lock. */
struct pyro_error *store_collect_garbage(struct store *store);

/** Ends the open epochs of a tenant, or with NULL of all. Gives the last id among this node's. */
struct pyro_error *store_end_epochs(struct store *store, const char *tenant, uint64_t *last_id);

/** If a full disk may have caused *error, frees the reserve and the error, and returns true. */
bool store_may_retry_with_reserve(struct store *store, struct pyro_error **error);
