#include "store/page_cache.h"

enum {
    LEAST_COST = 16 << 10 // keeps the pages few enough to search for the oldest
};

struct cached_page *cached_page_create(void)
{
    struct cached_page *page = calloc(1, sizeof *page);
    if (page)
        atomic_init(&page->references, 1);
    return page;
}

void cached_page_unref(struct cached_page *page)
{
    if (!page || atomic_fetch_sub(&page->references, 1) > 1)
        return;
    name_page_deinit(&page->page);
    free(page);
}

void page_cache_deinit(struct page_cache *cache)
{
    map_each (entry, &cache->pages)
        cached_page_unref(entry->pointer);
    map_deinit(&cache->pages);
    pthread_mutex_destroy(&cache->lock);
}

static size_t cost_of(const struct cached_page *page)
{
    return MAX(name_page_bytes(&page->page), LEAST_COST);
}

static void use(struct page_cache *cache, struct cached_page *page)
{
    page->used = ++cache->clock;
    atomic_fetch_add(&page->references, 1);
}

struct cached_page *page_cache_get(struct page_cache *cache, uint64_t key)
{
    pthread_mutex_lock(&cache->lock);
    struct cached_page *page = map_pointer(&cache->pages, key);
    if (page)
        use(cache, page);
    pthread_mutex_unlock(&cache->lock);
    return page;
}

static void evict_oldest(struct page_cache *cache)
{
    struct map_entry oldest = *map_next(&cache->pages, NULL);
    map_each (entry, &cache->pages) {
        const struct cached_page *page = entry->pointer, *best = oldest.pointer;
        if (page->used < best->used)
            oldest = *entry;
    }
    map_remove(&cache->pages, oldest.key);
    cache->bytes -= cost_of(oldest.pointer);
    cached_page_unref(oldest.pointer);
}

void page_cache_put(struct page_cache *cache, uint64_t key, struct cached_page *page)
{
    pthread_mutex_lock(&cache->lock);
    struct map_entry *entry = map_put(&cache->pages, key);
    if (entry && !entry->pointer) {
        entry->pointer = page;
        use(cache, page);
        cache->bytes += cost_of(page);
    }
    while (cache->bytes > cache->max_bytes)
        evict_oldest(cache);
    pthread_mutex_unlock(&cache->lock);
}
