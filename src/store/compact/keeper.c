#include "store/compact/keeper.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/thread.h"
#include "store/cluster/node.h"
#include "store/cluster/sweep.h"
#include "store/compact/policy.h"
#include "store/compact/symbol_aging.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/limits.h"
#include "store/shelf.h"
#include "store/upkeep.h"

enum {
    ROUND_EVERY_MS = 10 * 1000
};
#define IDLE_MS (2 * MS_PER_MINUTE) // no stock SDK waits over a minute
#define TIDY_EVERY_MS MS_PER_MINUTE
#define SWEEP_EVERY_MS MS_PER_HOUR
#define LEAST_SYMBOL_LIFE_MS (90 * MS_PER_DAY) // a build may wait that long for its deploy

void keeper_init(struct keeper *keeper)
{
    pthread_mutex_init(&keeper->lock, NULL);
    sem_init(&keeper->has_work, 0, 0);
}

void keeper_deinit(struct keeper *keeper)
{
    pthread_mutex_destroy(&keeper->lock);
    sem_destroy(&keeper->has_work);
}

struct keeper *keeper_lock(struct keeper *keeper)
{
    keeper->waiters++;
    pthread_mutex_lock(&keeper->lock);
    keeper->waiters--;
    return keeper;
}

void keeper_unlock(struct keeper **keeper)
{
    pthread_mutex_unlock(&(*keeper)->lock);
}

struct pyro_error *keeper_check_stop(const struct keeper *keeper)
{
    return keeper->is_stopping ? error_new(ERROR_CANCELLED, "the store is closing") : NULL;
}

// An embedded store has them all.
static uint64_t own_shards(struct store *store)
{
    return store->node ? node_shards(store->node, DUTY_UPKEEP) : ALL_SHARDS;
}

struct pyro_error *store_collect_garbage(struct store *store)
{
    return store->node ? sweep_doomed(store, own_shards(store))
                       : garbage_collect(&store->garbage, store->catalog, store->blobs);
}

struct pyro_error *store_end_epochs(struct store *store, const char *tenant, uint64_t *last_id)
{
    *last_id = epochs_end_all(&store->epochs);
    return store->node ? node_seal_all(store->node, tenant) : NULL;
}

static struct pyro_error *sweep_bucket(struct store *store, int64_t now_ms, bool is_eager)
{
    if (!is_eager && llabs(now_ms - store->node->swept_ms) < SWEEP_EVERY_MS)
        return NULL;
    TRY(sweep_find_strays(store));
    store->node->swept_ms = now_ms;
    pthread_mutex_lock(&store->shelf_lock);
    shelves_sweep(store);
    pthread_mutex_unlock(&store->shelf_lock);
    // The first beat learns of the changes, and the second tells that they are known.
    return is_eager ? node_beat(store) ?: node_beat(store) ?: sweep_doomed(store, ALL_SHARDS) : NULL;
}

static struct pyro_error *age_symbols(struct store *store, int64_t now_ms, bool is_eager)
{
    int64_t retention_ms = store->options.retention_ms;
    bool is_due = is_eager || llabs(now_ms - store->keeper.symbols_aged_ms) >= SWEEP_EVERY_MS;
    if (!retention_ms || !is_due)
        return NULL;
    store->keeper.symbols_aged_ms = now_ms;
    return error_wrap(symbols_expire(store, now_ms - MAX(retention_ms, LEAST_SYMBOL_LIFE_MS)),
                      "deleting old symbols");
}

static struct pyro_error *tidy(struct store *store, int64_t now_ms, uint64_t shards, bool is_eager)
{
    struct keeper *keeper = &store->keeper;
    TRY(store->node ? sweep_disown_failed_blocks(store) : NULL);
    if (store->node && (shards & 1))
        TRY(sweep_bucket(store, now_ms, is_eager));
    TRY(shards ? store_collect_garbage(store) : NULL);
    TRY(shards & 1 ? age_symbols(store, now_ms, is_eager) : NULL);
    if (!is_eager && llabs(now_ms - keeper->tidied_ms) < TIDY_EVERY_MS)
        return NULL;
    keeper->tidied_ms = now_ms;
    folder_tend_reserve(store->folder);
    malloc_trim(0);
    return shards & 1
               ? store->catalog->ops->tidy(store->catalog, now_ms - RETRY_MINUTES * MS_PER_MINUTE)
               : NULL;
}

struct pyro_error *store_maintain(struct store *store, bool is_eager)
{
    KEEPER_LOCKED(store);
    int64_t now_ms = store->options.now_ns() / NS_PER_MS;
    if (is_eager)
        TRY(store_end_epochs(store, NULL, &(uint64_t){0}));
    else
        epochs_close_old(&store->epochs, now_ms - policy_epoch_ms(store), now_ms - IDLE_MS);
    if (store->node && store->options.is_maintained_by_hand)
        TRY(node_beat(store));
    uint64_t shards = is_eager ? ALL_SHARDS : own_shards(store);
    AUTO(error_release) struct pyro_error *of_jobs = policy_apply(store, shards, is_eager);
    AUTO(error_release) struct pyro_error *of_tidying = tidy(store, now_ms, shards, is_eager);
    return of_jobs ? TAKE(of_jobs) : TAKE(of_tidying);
}

// Returns whether it failed.
static bool do_round(struct store *store)
{
    struct keeper *keeper = &store->keeper;
    AUTO(error_release) struct pyro_error *error = store_maintain(store, false);
    if (keeper->is_stopping)
        return false;
    if (error && !keeper->is_failing)
        log_error(store->options.log, "compacting %s: %s; it will be tried again", store->name,
                  pyro_error_message(error));
    if (!error && keeper->is_failing)
        log_info(store->options.log, "compacting again");
    keeper->failures += error != NULL;
    return keeper->is_failing = error != NULL;
}

static void *keep(void *argument)
{
    struct store *store = argument;
    struct keeper *keeper = &store->keeper;
    while (!keeper->is_stopping) {
        while (!sem_trywait(&keeper->has_work))
            continue;
        bool has_failed = do_round(store);
        int64_t pause_ms = MIN(ROUND_EVERY_MS, policy_epoch_ms(store));
        struct timespec until = timespec_of_ns(clock_monotonic_ns() + pause_ms * NS_PER_MS);
        // After a failure, only the stop cuts the pause short.
        while (!keeper->is_stopping && !sem_clockwait(&keeper->has_work, CLOCK_MONOTONIC, &until) &&
               has_failed)
            continue;
        while (keeper->waiters)
            usleep(1000);
    }
    return NULL;
}

struct pyro_error *keeper_start(struct store *store)
{
    folder_tend_reserve(store->folder);
    if (store->options.is_maintained_by_hand)
        return NULL;
    TRY(thread_start("store-keeper", keep, store, &store->keeper.thread));
    store->keeper.has_thread = true;
    return NULL;
}

void keeper_stop(struct store *store)
{
    store->keeper.is_stopping = true;
    sem_post(&store->keeper.has_work);
    if (store->keeper.has_thread)
        pthread_join(store->keeper.thread, NULL);
}
