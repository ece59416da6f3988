// The dictionaries that are in memory, under one budget.
//
// Each tenant's service has one open epoch, whose dictionary takes its uploads. An epoch closes
// when the day ends, when it outgrows its cap, when it is evicted, and when the process stops. It
// never opens again, so start-up loads nothing, and new uploads never depend on old files. Closed
// epochs are loaded when a query needs them.
//
// Threads: any.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/map.h"
#include "store/additions.h"

struct epoch {
    uint64_t id;            // of its dictionary, in the catalog
    char *tenant, *service; // NULL in one that was loaded
    int64_t day;

    pthread_rwlock_t lock; // guards `dictionary`
    struct dictionary dictionary;
    struct dictionary_mark durable; // what segments hold already; the writer's alone
    VEC(uint64_t) damaged_segments; // found when it was loaded

    // The rest belongs to `epochs`.
    struct epochs *epochs;
    TAILQ_ENTRY(epoch) by_use;
    size_t users, bytes;
    int64_t written_ms;
    bool is_open;
};

struct epoch_list {
    TAILQ_HEAD(, epoch) by_use; // the least recent first
    size_t bytes;
};

struct epochs {
    pthread_mutex_t lock;
    size_t budget_bytes, epoch_bytes;
    uint64_t last_id;
    int64_t now_ms; // of the latest upload
    struct map by_id, open_by_service;
    struct epoch_list open, closed;
};

/** `last_id` is the highest that the catalog has. */
void epochs_init(struct epochs *epochs, size_t budget_bytes, size_t epoch_bytes, uint64_t last_id);

/** Every epoch must have been released. A zeroed one may be passed. */
void epochs_deinit(struct epochs *epochs);

/** Gives the service's open epoch, starting one if need be. Pass it to epoch_put(). */
struct pyro_error *epochs_acquire_open(struct epochs *epochs, const char *tenant,
                                       const char *service, int64_t now_ms, struct epoch **out);

/** Returns the epoch if it is in memory, or NULL. Pass it to epoch_put(). */
struct epoch *epochs_acquire(struct epochs *epochs, uint64_t id);

/** Returns an empty epoch to load and pass to epochs_adopt(), or NULL when out of memory. */
struct epoch *epoch_create(uint64_t id);

/**
 * Takes a loaded epoch and returns it acquired, or its twin if another thread was first. NULL when
 * out of memory.
 */
struct epoch *epochs_adopt(struct epochs *epochs, struct epoch *loaded);

/** Lets an epoch be evicted again, or frees one that was never adopted. Accepts NULL. */
void epoch_put(struct epoch *epoch);
DEFINE_RELEASE(epoch_release, struct epoch, epoch_put)

/** dictionary_add_stacks() for an open epoch, with the locking and the accounting. */
struct pyro_error *epoch_add_stacks(struct epoch *epoch, const struct pyro_profile *profile,
                                    const bool *wanted, size_t max_depth, uint32_t *ids);

/** Returns the memory that the dictionaries take. */
size_t epochs_bytes(struct epochs *epochs);
