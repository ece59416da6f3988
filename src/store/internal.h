// The parts of a store, for the files of this folder.
#pragma once

#include "store/cache.h"
#include "store/compact/keeper.h"
#include "store/garbage.h"
#include "store/writer.h"

struct store {
    struct store_options options; // with the defaults filled in, and its own copy of the path
    int folder;                   // holds the lock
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

/** If a full disk may have caused *error, frees the reserve and the error, and returns true. */
bool store_may_retry_with_reserve(struct store *store, struct pyro_error **error);
