// The pages of name tables that queries have read lately, within a budget of memory.
//
// Threads: any.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/map.h"
#include "format/name_table.h"

#define NAME_PAGE_CACHE_BYTES ((size_t)32 << 20)

/** A counted reference, which outlives its eviction. */
struct cached_page {
    struct name_page page;
    atomic_size_t references;
    uint64_t used; // by the cache's clock
};

struct page_cache {
    pthread_mutex_t lock;
    size_t max_bytes, bytes;
    uint64_t clock;
    struct map pages;
};

#define PAGE_CACHE_INIT(max_bytes) ((struct page_cache){PTHREAD_MUTEX_INITIALIZER, max_bytes})
void page_cache_deinit(struct page_cache *cache);

/** Returns a reference to an empty page, or NULL when out of memory. */
struct cached_page *cached_page_create(void);

/** Accepts NULL. */
void cached_page_unref(struct cached_page *page);
DEFINE_RELEASE(cached_page_release, struct cached_page, cached_page_unref)

/** Returns a new reference, or NULL. */
struct cached_page *page_cache_get(struct page_cache *cache, uint64_t key);

/** Keeps a reference of its own to a page that will not change, if it can. */
void page_cache_put(struct page_cache *cache, uint64_t key, struct cached_page *page);
