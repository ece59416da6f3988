// Checking and copying a store's folder, whether or not a server has it open.
#pragma once

#include "base/buf.h"

struct store_survey {
    uint64_t files, bytes;
    struct buf damage; // a line for each file that is damaged
};

/** Verifies every checksum. Damage is no error, unless it is the catalog's. */
struct pyro_error *store_check(const char *path, struct store_survey *out);

struct store;

/** The same for a cluster's files, through a node of its own. */
struct pyro_error *store_check_cluster(struct store *store, struct store_survey *out);

/**
 * Copies the store, as of one moment, into a folder that is new or empty, and checks what it
 * copies. A file that is damaged is copied as far as it can be read.
 */
struct pyro_error *store_backup(const char *path, const char *copy_path, struct store_survey *out);
