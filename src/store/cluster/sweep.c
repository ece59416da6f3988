#include "store/cluster/sweep.h"

#include "store/cluster/node.h"
#include "store/internal.h"

enum {
    REMOVALS_PER_STATEMENT = 256,
    FILES_PER_STATEMENT = 10000
};

static struct pg_pool *pool_of(const struct store *store)
{
    return store->node->catalog->pool;
}

static struct pyro_error *remove_some(struct store *store, uint64_t shards, id_list *removed)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    AUTO(pg_rows_deinit) struct pg_rows rows = {0};
    pg_int(&params, (int64_t)shards);
    pg_int(&params, REMOVALS_PER_STATEMENT);
    TRY(pg_run(pool_of(store),
               "SELECT file FROM pyrometer.doomed WHERE ($1 >> (file & 63)::integer) & 1 = 1"
               "  AND generation <= (SELECT min(generation) FROM pyrometer.nodes) LIMIT $2",
               &params, &rows));
    while (pg_next_row(&rows)) {
        uint64_t file = (uint64_t)pg_next_int(&rows);
        TRY(keeper_check_stop(&store->keeper));
        TRY(store->blobs->ops->remove(store->blobs, file_key(file).text));
        if (!vec_push(removed, file))
            return error_no_memory();
    }
    return NULL;
}

struct pyro_error *sweep_doomed(struct store *store, uint64_t shards)
{
    for (;;) {
        AUTO(vec_deinit) id_list removed = {0};
        AUTO(pg_params_deinit) struct pg_params params = {0};
        TRY(remove_some(store, shards, &removed));
        PG_INTS(&params, file, &removed, *file);
        if (removed.len)
            TRY(pg_run(pool_of(store), "DELETE FROM pyrometer.doomed WHERE file = ANY ($1)",
                       &params, NULL));
        if (removed.len < REMOVALS_PER_STATEMENT)
            return NULL;
    }
}

struct pyro_error *sweep_disown_failed_blocks(struct store *store)
{
    if (store->garbage.knows_all)
        return NULL;
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_int(&params, (int64_t)store->node->catalog->node);
    pg_int(&params, (int64_t)store->epochs.last_id);
    TRY(pg_run(pool_of(store),
               "UPDATE pyrometer.fences SET block = greatest(block, $2) WHERE node = $1", &params,
               NULL));
    store->garbage.knows_all = true;
    return NULL;
}

struct listing {
    struct store *store;
    id_list segments, blocks;
};

static void listing_deinit(struct listing *listing)
{
    vec_deinit(&listing->segments);
    vec_deinit(&listing->blocks);
}

static struct pyro_error *judge_listed(struct listing *listing)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    PG_INTS(&params, id, &listing->segments, *id);
    PG_INTS(&params, id, &listing->blocks, *id);
    listing->segments.len = listing->blocks.len = 0;
    return pg_run(pool_of(listing->store), "SELECT pyrometer.doom_strays($1, $2)", &params, NULL);
}

static struct pyro_error *note_listed(void *context, const char *key)
{
    struct listing *listing = context;
    uint64_t file = file_of_key(key);
    id_list *list = file == FILE_OF_BLOCK(file) ? &listing->blocks : &listing->segments;
    if (file && !vec_push(list, file & ~FILE_OF_BLOCK(0)))
        return error_no_memory();
    TRY(keeper_check_stop(&listing->store->keeper));
    return list->len == FILES_PER_STATEMENT ? judge_listed(listing) : NULL;
}

struct pyro_error *sweep_find_strays(struct store *store)
{
    AUTO(listing_deinit) struct listing listing = {store};
    TRY(store->blobs->ops->list(store->blobs, SEGMENT_FOLDER, note_listed, &listing));
    TRY(store->blobs->ops->list(store->blobs, BLOCK_FOLDER, note_listed, &listing));
    return judge_listed(&listing);
}

struct pyro_error *sweep_check_is_kept(struct store *store, uint64_t file)
{
    AUTO(pg_params_deinit) struct pg_params params = {0};
    pg_int(&params, (int64_t)(file & ~FILE_OF_BLOCK(0)));
    int64_t is_kept;
    TRY(pg_number(pool_of(store),
                  file == FILE_OF_BLOCK(file) ? "SELECT 1 FROM pyrometer.bundles WHERE id = $1"
                                              : "SELECT 1 FROM pyrometer.segments WHERE id = $1",
                  &params, &is_kept));
    return is_kept ? NULL
                   : error_new(ERROR_CONFLICT, "this node fell behind the cluster; try again");
}
