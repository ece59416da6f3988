#include "store/cluster/node.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "store/cluster/bucket_mark.h"
#include "store/internal.h"

enum {
    BEAT_MS = 2000,
    LEASE_MS = 10 * 1000,
    LEASE_MARGIN_MS = 1000, // the node lets go so much sooner, as clocks run apart
    FORGET_MS = 60 * 1000   // after which its queries hold no files, and its epochs end
};

#define SEAL(condition)                                                                            \
    "SELECT pyrometer.seal(ARRAY(SELECT id FROM pyrometer.bundles WHERE NOT is_sealed"             \
    "  AND (" condition ")))"

static struct pyro_error *add_duty(struct node *node, const char *name)
{
    struct duty duty = {arena_strdup(&node->names, name)};
    return duty.name && vec_push(&node->duties, duty) ? NULL : error_no_memory();
}

struct pyro_error *node_open(struct store *store)
{
    const struct cluster_options *options = &store->options.cluster;
    struct node *node = store->node = malloc(sizeof *node);
    if (!node)
        return error_no_memory();
    *node =
        (struct node){.beat_lock = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&node->must_stop, 0, 0);
    TRY(options->does_no_upkeep ? NULL : add_duty(node, DUTY_UPKEEP));
    for (const char *const *duty = options->duties; duty && *duty; duty++)
        TRY(add_duty(node, *duty));

    TRY(s3_open(&options->s3, &node->s3));
    TRY(error_wrap(catalog_open_postgres(options->postgres_url, &node->catalog), "--postgres-url"));
    store->catalog = &node->catalog->catalog;
    TRY(bucket_mark_check(node->s3, node->catalog->pool));
    TRY(error_advise(
        blobs_open_bucket(node->s3, store->options.path, options->cache_bytes, &store->blobs),
        "the cache goes in --storage-path"));
    store->name = s3_name(node->s3);
    return postgres_enrol(node->catalog);
}

static struct pyro_error *renew_leases(struct store *store)
{
    struct node *node = store->node;
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    pg_int(&params, (int64_t)node->catalog->node);
    pg_int(&params, (int64_t)garbage_oldest_generation(&store->garbage));
    PG_TEXTS(&params, duty, &node->duties, duty->name);
    PG_INTS(&params, duty, &node->duties, duty->shards);
    pg_int(&params, LEASE_MS);
    pg_int(&params, FORGET_MS);
    int64_t asked_ns = clock_boot_ns();
    TRY(pg_run(node->catalog->pool, "SELECT pyrometer.beat($1, $2, $3, $4, $5, $6)", &params,
               &rows));
    pg_next_row(&rows);
    garbage_set_generation(&store->garbage, (uint64_t)pg_next_int(&rows));
    pthread_mutex_lock(&node->lock);
    vec_each (duty, &node->duties)
        duty->shards = pg_next_row(&rows) ? (uint64_t)pg_next_int(&rows) : 0;
    node->leased_until_ns = asked_ns + (LEASE_MS - LEASE_MARGIN_MS) * NS_PER_MS;
    pthread_mutex_unlock(&node->lock);
    return NULL;
}

// Those of nodes that have gone are anybody's to seal.
static struct pyro_error *seal_ended(struct store *store)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(vec_deinit) id_list unended = {0};
    uint64_t last_id = store->epochs.last_id;
    if (!epochs_list_unended(&store->epochs, &unended))
        return error_no_memory();
    pg_int(&params, (int64_t)(store->node->catalog->node << NODE_SHIFT));
    pg_int(&params, (int64_t)last_id);
    PG_INTS(&params, id, &unended, *id);
    return pg_run(store->node->catalog->pool,
                  SEAL("id BETWEEN $1 AND $2 AND id NOT IN (SELECT unnest($3))"
                       "  OR id >> 36 NOT IN (SELECT node FROM pyrometer.nodes)"),
                  &params, NULL);
}

struct pyro_error *node_beat(struct store *store)
{
    pthread_mutex_lock(&store->node->beat_lock);
    struct pyro_error *error = renew_leases(store) ?: seal_ended(store);
    pthread_mutex_unlock(&store->node->beat_lock);
    return error;
}

static void *keep_beating(void *argument)
{
    struct store *store = argument;
    struct node *node = store->node;
    for (;;) {
        struct timespec until = timespec_of_ns(clock_monotonic_ns() + BEAT_MS * NS_PER_MS);
        if (!TEMP_FAILURE_RETRY(sem_clockwait(&node->must_stop, CLOCK_MONOTONIC, &until)))
            return NULL;
        AUTO(error_release) struct pyro_error *error = node_beat(store);
        if (error && !node->is_cut_off)
            log_error(store->options.log, "%s; it will be tried again", pyro_error_message(error));
        if (!error && node->is_cut_off)
            log_info(store->options.log, "PostgreSQL answers again");
        node->is_cut_off = error != NULL;
    }
}

struct pyro_error *node_join(struct store *store)
{
    TRY(node_beat(store));
    TRY(thread_start("store-node", keep_beating, store, &store->node->thread));
    store->node->has_thread = true;
    return NULL;
}

// If that fails, the others forget it in a while.
void node_leave(struct store *store)
{
    struct node *node = store->node;
    sem_post(&node->must_stop);
    if (node->has_thread)
        pthread_join(node->thread, NULL);
    if (!node->leased_until_ns || node->is_cut_off)
        return;
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_int(&params, (int64_t)node->catalog->node);
    pyro_error_destroy(
        pg_run(node->catalog->pool, "DELETE FROM pyrometer.nodes WHERE node = $1", &params, NULL));
}

void node_destroy(struct node *node)
{
    if (!node)
        return;
    s3_close(node->s3);
    vec_deinit(&node->duties);
    arena_deinit(&node->names);
    sem_destroy(&node->must_stop);
    free(node);
}

uint64_t node_shards(struct node *node, const char *duty)
{
    uint64_t shards = 0;
    pthread_mutex_lock(&node->lock);
    vec_each (known, &node->duties)
        if (!strcmp(known->name, duty) && clock_boot_ns() < node->leased_until_ns)
            shards = known->shards;
    pthread_mutex_unlock(&node->lock);
    return shards;
}

struct pyro_error *node_seal_all(struct node *node, const char *tenant)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_text(&params, tenant);
    return pg_run(node->catalog->pool, SEAL("$1 IS NULL OR tenant = $1"), &params, NULL);
}
