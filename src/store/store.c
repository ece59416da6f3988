#include "store/store.h"

#include <string.h>

#include "base/clock.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/limits.h"
#include "store/shelf.h"

static struct store_options with_defaults(struct store_options options)
{
    options.cache_bytes = options.cache_bytes ?: 64 << 20;
    options.epoch_bytes = options.epoch_bytes ?: 16 << 20;
    options.queue_bytes = options.queue_bytes ?: 64 << 20;
    options.max_labels = options.max_labels ?: LIMIT_LABELS;
    options.max_stack_depth = options.max_stack_depth ?: LIMIT_STACK_DEPTH;
    options.max_series = options.max_series ?: LIMIT_SERIES;
    options.now_ns = options.now_ns ?: clock_wall_ns;
    return options;
}

static struct pyro_error *open_parts(struct store *store)
{
    const struct store_options *options = &store->options;
    bool is_new;
    TRY(folder_claim(options->path, &store->folder, &is_new));
    AUTO(buf_deinit) struct buf catalog_path = {0};
    buf_printf(&catalog_path, "%s/catalog.db", options->path);
    TRY(buf_error(&catalog_path));
    TRY(catalog_open_sqlite(buf_str(&catalog_path), is_new, &store->catalog));
    if (is_new)
        TRY(folder_mark(store->folder));
    TRY(blobs_open_directory(options->path, &store->blobs));
    shelves_sweep(store);

    struct catalog_ids last;
    TRY(store->catalog->ops->last_ids(store->catalog, &last));
    epochs_init(&store->epochs, options->cache_bytes, options->epoch_bytes, last.dictionary);
    return writer_create(store->catalog, store->blobs, options, &store->reports, &store->writer);
}

struct pyro_error *store_open(const struct store_options *options, struct store **out)
{
    AUTO(store_release) struct store *store = malloc(sizeof *store);
    if (!store)
        return error_no_memory();
    *store = (struct store){.options = with_defaults(*options),
                            .folder = -1,
                            .shelf_lock = PTHREAD_MUTEX_INITIALIZER,
                            .name_pages = PAGE_CACHE_INIT(NAME_PAGE_CACHE_BYTES),
                            .damage_lock = PTHREAD_MUTEX_INITIALIZER};
    active_series_init(&store->active, store->options.max_series);
    reports_init(&store->reports, options->log);
    store->options.path = strdup(options->path);
    if (!store->options.path)
        return error_no_memory();
    TRY(error_wrap(open_parts(store), "opening the store in %s", options->path));
    *out = TAKE(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    writer_destroy(store->writer);
    epochs_deinit(&store->epochs);
    page_cache_deinit(&store->name_pages);
    if (store->blobs)
        store->blobs->ops->close(store->blobs);
    if (store->catalog)
        store->catalog->ops->close(store->catalog);
    close_fd(&store->folder);
    active_series_deinit(&store->active);
    reports_deinit(&store->reports);
    map_deinit(&store->logged_damage);
    free((char *)store->options.path);
    free(store);
}

struct store_stats store_stats(struct store *store)
{
    struct store_stats stats = reports_counts(&store->reports);
    stats.active_series = active_series_count(&store->active, store->options.now_ns() / NS_PER_MS);
    stats.queued_bytes = writer_queued_bytes(store->writer);
    stats.dictionary_bytes = epochs_bytes(&store->epochs);
    return stats;
}
