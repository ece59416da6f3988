#include "store/epoch_cache.h"

#include "store/internal.h"

enum {
    LARGEST_GAP = 1 << 26 // more entries than a dictionary ever has
};

struct loaded_epoch {
    struct cached cached;
    pthread_mutex_t lock; // guards the rest
    struct dictionary dictionary;
    struct dictionary_loader loader;
    size_t part_count;
    bool is_spoilt; // by damage, which each query is to meet for itself, or by a failure
};

static void loaded_deinit(struct cached *item)
{
    struct loaded_epoch *loaded = (struct loaded_epoch *)item;
    dictionary_loader_deinit(&loaded->loader);
    dictionary_deinit(&loaded->dictionary);
    pthread_mutex_destroy(&loaded->lock);
}

static struct pyro_error *apply_additions(struct blobs *blobs, struct place place,
                                          struct dictionary_loader *loader)
{
    AUTO(record_buffer_deinit) struct record_buffer buffer = {0};
    struct reader payload = {0};
    TRY(record_read(blobs, place, RECORD_ADDITIONS, &buffer, &payload));
    return dictionary_loader_apply(loader, payload);
}

static struct pyro_error *catch_up(struct loaded_epoch *loaded, struct store_view *view,
                                   const struct catalog_bundle *epoch)
{
    if (!loaded->dictionary.symbols) {
        TRY(dictionary_init(&loaded->dictionary));
        TRY(dictionary_loader_init(&loaded->loader, &loaded->dictionary));
    }
    for (size_t i = loaded->part_count; i < epoch->part_count; i++)
        record_expect(view->store->blobs, epoch->parts[i].additions);
    for (; loaded->part_count < epoch->part_count; loaded->part_count++) {
        struct place place = epoch->parts[loaded->part_count].additions;
        bool is_damaged = false;
        if (place.len)
            TRY(store_view_absorb(view, place.file,
                                  apply_additions(view->store->blobs, place, &loaded->loader),
                                  &is_damaged));
        if (is_damaged)
            loaded->loader.gap_allowed = LARGEST_GAP;
        loaded->is_spoilt |= is_damaged;
    }
    return NULL;
}

// Returns a reference to one that is locked and sound, or NULL when out of memory.
static struct loaded_epoch *find_or_start(struct cache *cache, uint64_t key)
{
    struct loaded_epoch *loaded = cache_get(cache, key);
    if (loaded) {
        pthread_mutex_lock(&loaded->lock);
        if (!loaded->is_spoilt)
            return loaded;
        pthread_mutex_unlock(&loaded->lock);
        cached_unref(loaded);
    }
    if ((loaded = cached_create(sizeof *loaded, loaded_deinit))) {
        pthread_mutex_init(&loaded->lock, NULL);
        pthread_mutex_lock(&loaded->lock);
    }
    return loaded;
}

struct pyro_error *epoch_cache_read(struct store_view *view, const struct catalog_bundle *epoch,
                                    struct snapshot *out, struct cached **holder)
{
    struct cache *cache = &view->store->cache;
    struct loaded_epoch *loaded = find_or_start(cache, CACHED_EPOCH(epoch->id));
    if (!loaded)
        return error_no_memory();
    *holder = &loaded->cached;
    struct pyro_error *error =
        catch_up(loaded, view, epoch) ?: snapshot_take(out, &loaded->dictionary);
    loaded->is_spoilt |= error != NULL;
    cache_forget(cache, CACHED_EPOCH(epoch->id));    // as its size has changed
    if (!loaded->is_spoilt && !view->refuses_damage) // compaction reads it for the last time
        cache_put(cache, CACHED_EPOCH(epoch->id), loaded, dictionary_bytes(&loaded->dictionary));
    pthread_mutex_unlock(&loaded->lock);
    return error;
}
