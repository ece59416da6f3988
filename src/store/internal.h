// The parts of a store, for the files of this folder.
#pragma once

#include "store/writer.h"

struct store {
    struct store_options options; // with the defaults filled in, and its own copy of the path
    int folder;                   // holds the lock
    struct catalog *catalog;
    struct blobs *blobs;
    struct epochs epochs;
    struct writer *writer;
    struct active_series active;
    struct reports reports;

    pthread_mutex_t damage_lock;
    struct map logged_damage; // by segment
};
