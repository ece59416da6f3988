#include "store/cache.h"

void *cached_create(size_t size, void (*deinit)(struct cached *item))
{
    struct cached *item = calloc(1, size);
    if (item) {
        item->deinit = deinit;
        atomic_init(&item->references, 1);
    }
    return item;
}

void cached_unref(void *item)
{
    struct cached *cached = item;
    if (!cached || atomic_fetch_sub(&cached->references, 1) > 1)
        return;
    cached->deinit(cached);
    free(cached);
}

void cache_init(struct cache *cache, size_t max_bytes, const atomic_size_t *taken_bytes)
{
    *cache = (struct cache){PTHREAD_MUTEX_INITIALIZER, max_bytes, .taken_bytes = taken_bytes};
    TAILQ_INIT(&cache->by_use);
}

void cache_deinit(struct cache *cache)
{
    map_each (entry, &cache->items)
        cached_unref(entry->pointer);
    map_deinit(&cache->items);
    pthread_mutex_destroy(&cache->lock);
}

void *cache_get(struct cache *cache, uint64_t key)
{
    pthread_mutex_lock(&cache->lock);
    struct cached *item = map_pointer(&cache->items, key);
    if (item) {
        TAILQ_REMOVE(&cache->by_use, item, by_use);
        TAILQ_INSERT_TAIL(&cache->by_use, item, by_use);
        item->references++;
    }
    pthread_mutex_unlock(&cache->lock);
    return item;
}

static void evict(struct cache *cache, uint64_t key)
{
    struct cached *item = map_pointer(&cache->items, key);
    if (!item)
        return;
    map_remove(&cache->items, key);
    TAILQ_REMOVE(&cache->by_use, item, by_use);
    cache->bytes -= item->bytes;
    cached_unref(item);
}

void cache_put(struct cache *cache, uint64_t key, void *item, size_t bytes)
{
    pthread_mutex_lock(&cache->lock);
    struct map_entry *entry = map_put(&cache->items, key);
    if (entry && !entry->pointer) {
        struct cached *cached = entry->pointer = item;
        cached->references++;
        cached->key = key;
        cache->bytes += cached->bytes = bytes;
        TAILQ_INSERT_TAIL(&cache->by_use, cached, by_use);
    }
    pthread_mutex_unlock(&cache->lock);
    cache_trim(cache);
}

void cache_forget(struct cache *cache, uint64_t key)
{
    pthread_mutex_lock(&cache->lock);
    evict(cache, key);
    pthread_mutex_unlock(&cache->lock);
}

size_t cache_trim(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    while (cache->items.len && cache->bytes + *cache->taken_bytes > cache->max_bytes)
        evict(cache, TAILQ_FIRST(&cache->by_use)->key);
    size_t bytes = cache->bytes;
    pthread_mutex_unlock(&cache->lock);
    return bytes;
}
