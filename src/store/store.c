#include "store/store.h"

#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "store/cluster/node.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/limits.h"
#include "store/shelf.h"

static struct store_options with_defaults(struct store_options options)
{
    options.memory_bytes = options.memory_bytes ?: (size_t)STORE_MEMORY_MIB << 20;
    options.epoch_bytes = options.epoch_bytes ?: MIN(options.memory_bytes / 32, 8 << 20);
    options.block_weight = options.block_weight ?: MIN(options.memory_bytes / 4, 256 << 20);
    options.queue_bytes = options.queue_bytes ?: 64 << 20;
    options.max_labels = options.max_labels ?: LIMIT_LABELS;
    options.max_stack_depth = options.max_stack_depth ?: LIMIT_STACK_DEPTH;
    options.max_series = options.max_series ?: LIMIT_SERIES;
    options.cluster.cache_bytes = options.cluster.cache_bytes ?: (uint64_t)STORE_CACHE_MIB << 20;
    options.now_ns = options.now_ns ?: clock_wall_ns;
    return options;
}

bool store_may_retry_with_reserve(struct store *store, struct pyro_error **error)
{
    if (!*error || pyro_error_code(*error) != PYRO_ERROR_UNAVAILABLE)
        return false;
    AUTO(error_release) struct pyro_error *fullness = folder_check_space(store->folder, 1);
    if (!fullness || !folder_release_reserve(store->folder))
        return false;
    pyro_error_destroy(TAKE(*error));
    return true;
}

static struct pyro_error *open_folder(struct store *store)
{
    const struct store_options *options = &store->options;
    bool is_new;
    TRY(folder_claim(options->path, &store->folder, &is_new));
    AUTO(buf_deinit) struct buf catalog_path = {0};
    buf_printf(&catalog_path, "%s/" FOLDER_CATALOG, options->path);
    TRY(buf_error(&catalog_path));
    enum catalog_access access = is_new ? CATALOG_CREATE : CATALOG_WRITE;
    struct pyro_error *error = catalog_open_sqlite(buf_str(&catalog_path), access, &store->catalog);
    if (store_may_retry_with_reserve(store, &error))
        error = catalog_open_sqlite(buf_str(&catalog_path), access, &store->catalog);
    TRY(error);
    if (is_new)
        TRY(folder_mark(store->folder));
    TRY(blobs_open_directory(options->path, &store->blobs));
    shelves_sweep(store);
    return NULL;
}

static struct pyro_error *open_parts(struct store *store)
{
    const struct store_options *options = &store->options;
    TRY(options->cluster.postgres_url ? node_open(store) : open_folder(store));
    struct catalog_ids last;
    TRY(store->catalog->ops->last_ids(store->catalog, &last));
    store->epochs = (struct epochs){options->memory_bytes / 2, options->epoch_bytes,
                                    &store->keeper.has_work, last.bundle};
    epochs_init(&store->epochs);
    TRY(store->node ? node_join(store) : NULL);
    TRY(writer_create(store, &store->writer));
    return keeper_start(store);
}

struct pyro_error *store_open(const struct store_options *options, struct store **out)
{
    AUTO(store_release) struct store *store = malloc(sizeof *store);
    if (!store)
        return error_no_memory();
    *store = (struct store){.options = with_defaults(*options),
                            .folder = -1,
                            .shelf_lock = PTHREAD_MUTEX_INITIALIZER,
                            .damage_lock = PTHREAD_MUTEX_INITIALIZER};
    cache_init(&store->cache,
               store->options.memory_bytes -
                   MIN(store->options.block_weight, store->options.memory_bytes),
               &store->epochs.bytes);
    garbage_init(&store->garbage);
    keeper_init(&store->keeper);
    active_series_init(&store->active, store->options.max_series);
    reports_init(&store->reports, options->log);
    store->name = store->options.path = strdup(options->path);
    if (!store->options.path)
        return error_no_memory();
    struct pyro_error *error = open_parts(store);
    TRY(store->node ? error : error_wrap(error, "opening the store in %s", options->path));
    *out = TAKE(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    keeper_stop(store);
    writer_destroy(store->writer);
    if (store->node)
        node_leave(store);
    epochs_deinit(&store->epochs);
    keeper_deinit(&store->keeper);
    cache_deinit(&store->cache);
    garbage_deinit(&store->garbage);
    blobs_release(&store->blobs);
    catalog_release(&store->catalog);
    node_destroy(store->node);
    close_fd(&store->folder);
    active_series_deinit(&store->active);
    reports_deinit(&store->reports);
    map_deinit(&store->damaged_files);
    free((char *)store->options.path);
    free(store);
}

const char *store_name(const struct store *store)
{
    return store->name;
}

bool store_has_duty(struct store *store, const char *duty, const char *piece)
{
    return !store->node ||
           node_shards(store->node, duty) >> XXH3_64bits(piece, strlen(piece)) % 64 & 1;
}

struct store_stats store_stats(struct store *store)
{
    struct store_stats stats = reports_counts(&store->reports);
    stats.active_series = active_series_count(&store->active, store->options.now_ns() / NS_PER_MS);
    stats.queued_bytes = writer_queued_bytes(store->writer);
    stats.dictionary_bytes = store->epochs.bytes;
    stats.cache_bytes = cache_trim(&store->cache);
    stats.disk_bytes = store->keeper.disk_bytes;
    stats.blocks = store->keeper.blocks;
    stats.waiting_epochs = store->keeper.waiting_epochs;
    stats.blocks_written = store->keeper.blocks_written;
    stats.upkeep_failures = store->keeper.failures;
    stats.is_node = store->node;
    for (enum s3_operation operation = 0; store->node && operation < S3_OPERATION_COUNT;
         operation++)
        stats.s3_requests[operation] = s3_request_count(store->node->s3, operation);
    stats.postgres_statements = store->node ? pg_statement_count(store->node->catalog->pool) : 0;
    pthread_mutex_lock(&store->damage_lock);
    stats.damaged_files = store->damaged_files.len;
    pthread_mutex_unlock(&store->damage_lock);
    return stats;
}
