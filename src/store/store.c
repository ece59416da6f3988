#include "store/store.h"

#include <semaphore.h>
#include <string.h>

#include "base/clock.h"
#include "store/folder.h"
#include "store/internal.h"

static struct store_options with_defaults(struct store_options options)
{
    options.cache_bytes = options.cache_bytes ?: 64 << 20;
    options.epoch_bytes = options.epoch_bytes ?: 16 << 20;
    options.queue_bytes = options.queue_bytes ?: 64 << 20;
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

    struct catalog_ids last;
    TRY(store->catalog->ops->last_ids(store->catalog, &last));
    epochs_init(&store->epochs, options->cache_bytes, options->epoch_bytes, last.dictionary);
    return writer_create(store->catalog, store->blobs, options, &store->writer);
}

struct pyro_error *store_open(const struct store_options *options, struct store **out)
{
    AUTO(store_release) struct store *store = malloc(sizeof *store);
    if (!store)
        return error_no_memory();
    *store = (struct store){
        .options = with_defaults(*options), .folder = -1, .damage_lock = PTHREAD_MUTEX_INITIALIZER};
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
    if (store->blobs)
        store->blobs->ops->close(store->blobs);
    if (store->catalog)
        store->catalog->ops->close(store->catalog);
    close_fd(&store->folder);
    map_deinit(&store->logged_damage);
    free((char *)store->options.path);
    free(store);
}

struct pyro_error *store_submit(struct store *store, const char *tenant,
                                const struct store_upload *uploads, size_t count,
                                store_done_fn *done, void *context)
{
    TRY(writer_check_room(store->writer));
    struct batch *batch;
    TRY(batch_create(&store->epochs, tenant, uploads, count, store->options.now_ns() / NS_PER_MS,
                     &batch));
    batch->done = done;
    batch->context = context;
    writer_enqueue(store->writer, batch);
    return NULL;
}

struct outcome {
    sem_t is_known;
    struct pyro_error *error;
};

static void report_outcome(void *context, struct pyro_error *error)
{
    struct outcome *outcome = context;
    outcome->error = error;
    sem_post(&outcome->is_known);
}

struct pyro_error *store_write(struct store *store, const char *tenant,
                               const struct store_upload *uploads, size_t count)
{
    struct outcome outcome = {0};
    sem_init(&outcome.is_known, 0, 0);
    struct pyro_error *refusal =
        store_submit(store, tenant, uploads, count, report_outcome, &outcome);
    while (!refusal && sem_wait(&outcome.is_known))
        continue; // interrupted by a signal
    sem_destroy(&outcome.is_known);
    return refusal ?: outcome.error;
}
