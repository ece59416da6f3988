// What queries have read and decoded lately, of whatever kind, within a budget of memory.
//
// Threads: any.
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/map.h"

/** The first member of whatever is cached. It is a counted reference, and outlives its eviction. */
struct cached {
    void (*deinit)(struct cached *item);
    atomic_size_t references;
    uint64_t key;
    size_t bytes;
    TAILQ_ENTRY(cached) by_use;
};

struct cache {
    pthread_mutex_t lock;
    size_t max_bytes, bytes;
    const atomic_size_t *taken_bytes; // the part of `max_bytes` that others hold
    struct map items;
    TAILQ_HEAD(, cached) by_use; // the least recent first
};

void cache_init(struct cache *cache, size_t max_bytes, const atomic_size_t *taken_bytes);
void cache_deinit(struct cache *cache);

/** Returns a reference to a zeroed item of `size` bytes, or NULL when out of memory. */
void *cached_create(size_t size, void (*deinit)(struct cached *item));

/** Accepts NULL. */
void cached_unref(void *item);

static inline void cached_release(void *pointer_to_item)
{
    cached_unref(*(void **)pointer_to_item);
}

/** Returns a new reference, or NULL. */
void *cache_get(struct cache *cache, uint64_t key);

/** Keeps a reference of its own to an item that will not change, if it can. */
void cache_put(struct cache *cache, uint64_t key, void *item, size_t bytes);

void cache_forget(struct cache *cache, uint64_t key);

/** Evicts what no longer fits, and returns the bytes that are left. */
size_t cache_trim(struct cache *cache);
