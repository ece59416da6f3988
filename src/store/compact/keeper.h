// The thread that compacts and applies retention, and the lock under which anybody does so.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/error.h"

struct store;

struct keeper {
    pthread_mutex_t lock;
    int64_t tidied_ms, symbols_aged_ms;
    bool is_failing; // so that a spell of failures is logged once

    pthread_t thread;
    bool has_thread;
    sem_t has_work;
    atomic_bool is_stopping;
    atomic_int waiters; // for the lock

    // For store_stats().
    _Atomic uint64_t disk_bytes, blocks, waiting_epochs, blocks_written, failures;
};

/** `keeper` must be zeroed. */
void keeper_init(struct keeper *keeper);
void keeper_deinit(struct keeper *keeper);

struct pyro_error *keeper_start(struct store *store);

/** Gives up the job in hand, if there is one. */
void keeper_stop(struct store *store);

/** Returns ERROR_CANCELLED once it has been told to stop. */
struct pyro_error *keeper_check_stop(const struct keeper *keeper);

/** Takes the lock until the scope ends. */
#define KEEPER_LOCKED(store)                                                                       \
    AUTO(keeper_unlock)                                                                            \
    __attribute__((unused)) struct keeper *locked_ = keeper_lock(&(store)->keeper)
struct keeper *keeper_lock(struct keeper *keeper);
void keeper_unlock(struct keeper **keeper);
