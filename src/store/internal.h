// The parts of a store, for the files of this folder.
#pragma once

#include "store/page_cache.h"
#include "store/writer.h"

struct store {
    struct store_options options; // with the defaults filled in, and its own copy of the path
    int folder;                   // holds the lock
    struct catalog *catalog;
    struct blobs *blobs;
    struct epochs epochs;
    struct writer *writer;

    pthread_mutex_t shelf_lock; // held by whoever changes documents
    struct page_cache name_pages;
    struct active_series active;
    struct reports reports;

    pthread_mutex_t damage_lock;
    struct map logged_damage; // by segment
};
