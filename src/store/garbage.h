// Files that the catalog no longer has. Each stays until no query that may know of it is running.
//
// Threads: any, but one at a time for adding and collecting.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "store/blob/blob.h"
#include "store/catalog/catalog.h"

/** Holds back the files that become garbage from when it is taken. */
struct garbage_hold {
    uint64_t since, generation;
    TAILQ_ENTRY(garbage_hold) by_age;
};

struct doomed_file {
    uint64_t file, since;
};

struct garbage {
    pthread_mutex_t lock; // guards these three
    uint64_t clock;
    uint64_t generation; // of a cluster's catalog, when last heard of
    TAILQ_HEAD(, garbage_hold) holds;

    VEC(struct doomed_file) files;
    bool knows_all; // there is no file that neither it nor the catalog has
};

void garbage_init(struct garbage *garbage);
void garbage_deinit(struct garbage *garbage);

void garbage_take_hold(struct garbage *garbage, struct garbage_hold *hold);
void garbage_drop_hold(struct garbage *garbage, struct garbage_hold *hold);

/** A cluster keeps its own list of files, and each node tells it what its queries may know of. */
void garbage_set_generation(struct garbage *garbage, uint64_t generation);
uint64_t garbage_oldest_generation(struct garbage *garbage);

void garbage_add(struct garbage *garbage, const id_list *files);

/** Call it before writing a file: a crash may have left one of that name, which awaits removal. */
void garbage_spare(struct garbage *garbage, uint64_t file);

/**
 * Removes the files that it can. Unless it knows all, it first looks for those that a crash or a
 * failure has left, so no block may be in the making.
 */
struct pyro_error *garbage_collect(struct garbage *garbage, struct catalog *catalog,
                                   struct blobs *blobs);
