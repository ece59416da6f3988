// The dictionaries that take uploads, under one budget.
//
// Each tenant's service has one open epoch for each name of profile. An epoch closes when it is
// old, idle or large, when it is evicted, and when the process stops. It never opens again, so
// start-up loads nothing, and new uploads never depend on old files. Compaction then makes blocks
// of it.
//
// Threads: any.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/map.h"
#include "store/additions.h"
#include "store/catalog/catalog.h"

/** What segments hold already of an epoch. */
struct epoch_progress {
    struct dictionary_mark mark;
    uint32_t series, parts;
};

struct epoch {
    uint64_t id; // of its bundle
    struct bundle_key key;
    struct arena text;

    pthread_rwlock_t lock; // guards these two
    struct dictionary dictionary;
    struct intern series; // their packed labels

    struct epoch_progress durable; // the writer's alone

    // The rest belongs to `epochs`.
    struct epochs *epochs;
    TAILQ_ENTRY(epoch) by_use;
    size_t readers, writers;
    size_t bytes, stored_bytes, parts;
    int64_t opened_ms, written_ms;
    bool is_open;
};

struct epoch_list {
    TAILQ_HEAD(, epoch) by_use; // the least recent first
    size_t bytes;
};

struct epochs {
    size_t budget_bytes, epoch_bytes;
    sem_t *has_ended;         // is posted when an epoch is ready for compaction
    _Atomic uint64_t last_id; // of any bundle
    atomic_size_t bytes;

    pthread_mutex_t lock; // guards the rest
    struct map by_id, open_by_key;
    struct epoch_list open, closed;
};

/** Completes one whose first four fields are set. */
void epochs_init(struct epochs *epochs);

/** Every epoch must have been released. A zeroed one may be passed. */
void epochs_deinit(struct epochs *epochs);

/** Gives the open epoch to write to, starting one if need be. Pass it to epoch_end_writing(). */
struct pyro_error *epochs_begin_writing(struct epochs *epochs, struct bundle_key key,
                                        int64_t now_ms, struct epoch **out);
void epoch_end_writing(struct epoch *epoch);
DEFINE_RELEASE(epoch_writing_release, struct epoch, epoch_end_writing)

/** Records that an epoch has grown: to `bytes` in memory, and by the rest on disk. */
void epoch_account(struct epoch *epoch, size_t bytes, size_t stored_bytes, size_t parts);

/**
 * Closes an epoch and gives it a new id, under which nothing is stored yet. The uploads that are
 * encoded for it then go there, with its whole dictionary. For the writer.
 */
void epoch_start_over(struct epoch *epoch);

/** Returns the epoch if it is in memory, or NULL. Pass it to epoch_end_reading(). */
struct epoch *epochs_begin_reading(struct epochs *epochs, uint64_t id);

/** Accepts NULL. */
void epoch_end_reading(struct epoch *epoch);

/** Closes the epochs that were opened by one time, or last written by another. */
void epochs_close_old(struct epochs *epochs, int64_t opened_by_ms, int64_t written_by_ms);

/** Closes all epochs, and waits until their uploads are written. Returns the last id among them. */
uint64_t epochs_end_all(struct epochs *epochs);

/** Whether nothing more can be added to an epoch. */
bool epochs_has_ended(struct epochs *epochs, uint64_t id);

/** Appends the ids of those to which more can be added. False when out of memory. */
bool epochs_list_unended(struct epochs *epochs, id_list *out);

/** Frees an epoch that has ended, unless a query has it. */
void epochs_forget(struct epochs *epochs, uint64_t id);
