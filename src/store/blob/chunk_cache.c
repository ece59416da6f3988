#include "store/blob/chunk_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

#include "base/file.h"
#include "base/map.h"

struct slot {
    struct chunk_name name;
    uint32_t len;
    uint32_t users; // that read or write its bytes now
    TAILQ_ENTRY(slot) by_use;
};

struct chunk_cache {
    int fd;
    pthread_mutex_t lock; // guards the rest
    struct slot *slots;
    size_t slot_count, used_count;
    struct map by_name;
    TAILQ_HEAD(, slot) by_use; // the least recent first
};

struct pyro_error *open_nameless_file(const char *folder, int *out)
{
    AUTO(buf_deinit) struct buf path = {0};
    buf_printf(&path, "%s/.cache-XXXXXX", folder);
    char *name = (char *)buf_str(&path);
    TRY(buf_error(&path));
    if ((*out = mkostemp(name, O_CLOEXEC)) < 0)
        return error_errno(errno, "making a file in %s", folder);
    unlink(name);
    return NULL;
}

struct pyro_error *chunk_cache_create(const char *folder, uint64_t max_bytes,
                                      struct chunk_cache **out)
{
    AUTO_CLOSE int fd = -1;
    TRY(open_nameless_file(folder, &fd));
    size_t count = MAX(max_bytes / CHUNK_BYTES, 1);
    AUTO_FREE struct slot *slots = calloc(count, sizeof *slots);
    struct chunk_cache *cache = slots ? malloc(sizeof *cache) : NULL;
    if (!cache)
        return error_no_memory();
    *cache = (struct chunk_cache){take_fd(&fd), PTHREAD_MUTEX_INITIALIZER, TAKE(slots), count};
    TAILQ_INIT(&cache->by_use);
    *out = cache;
    return NULL;
}

void chunk_cache_destroy(struct chunk_cache *cache)
{
    if (!cache)
        return;
    close(cache->fd);
    map_deinit(&cache->by_name);
    free(cache->slots);
    free(cache);
}

static uint64_t key_of(struct chunk_name name)
{
    return name.object.low + name.number;
}

static uint64_t offset_of(const struct chunk_cache *cache, const struct slot *slot)
{
    return (uint64_t)(slot - cache->slots) * CHUNK_BYTES;
}

// These three need the lock.

static struct slot *find(const struct chunk_cache *cache, struct chunk_name name)
{
    struct slot *slot = map_pointer(&cache->by_name, key_of(name));
    return slot && !memcmp(&slot->name, &name, sizeof name) ? slot : NULL;
}

static void empty(struct chunk_cache *cache, struct slot *slot)
{
    if (map_pointer(&cache->by_name, key_of(slot->name)) == slot)
        map_remove(&cache->by_name, key_of(slot->name));
    slot->len = 0;
}

// Takes a slot off the list. The file grows only if none is empty.
static struct slot *take_slot(struct chunk_cache *cache)
{
    struct slot *slot = TAILQ_FIRST(&cache->by_use);
    while (slot && slot->users)
        slot = TAILQ_NEXT(slot, by_use);
    if ((!slot || slot->len) && cache->used_count < cache->slot_count)
        return &cache->slots[cache->used_count++];
    if (slot) {
        TAILQ_REMOVE(&cache->by_use, slot, by_use);
        empty(cache, slot);
    }
    return slot;
}

bool chunk_cache_has(struct chunk_cache *cache, struct chunk_name name)
{
    pthread_mutex_lock(&cache->lock);
    bool has = find(cache, name);
    pthread_mutex_unlock(&cache->lock);
    return has;
}

bool chunk_cache_read(struct chunk_cache *cache, struct chunk_name name, size_t offset, void *out,
                      size_t len)
{
    pthread_mutex_lock(&cache->lock);
    struct slot *slot = find(cache, name);
    bool has = slot && offset + len <= slot->len;
    if (has) {
        slot->users++;
        TAILQ_REMOVE(&cache->by_use, slot, by_use);
        TAILQ_INSERT_TAIL(&cache->by_use, slot, by_use);
    }
    pthread_mutex_unlock(&cache->lock);
    if (!has)
        return false;
    AUTO(error_release)
    struct pyro_error *error = fd_read_at(cache->fd, offset_of(cache, slot) + offset, out, len);
    pthread_mutex_lock(&cache->lock);
    slot->users--;
    pthread_mutex_unlock(&cache->lock);
    return !error;
}

void chunk_cache_put(struct chunk_cache *cache, struct chunk_name name, const void *data,
                     size_t len)
{
    pthread_mutex_lock(&cache->lock);
    struct slot *slot = find(cache, name) ? NULL : take_slot(cache);
    pthread_mutex_unlock(&cache->lock);
    if (!slot)
        return;
    bool is_written = pwrite(cache->fd, data, len, (off_t)offset_of(cache, slot)) == (ssize_t)len;
    pthread_mutex_lock(&cache->lock);
    struct map_entry *entry = is_written ? map_put(&cache->by_name, key_of(name)) : NULL;
    if (entry) {
        *slot = (struct slot){name, (uint32_t)len};
        entry->pointer = slot;
    } else {
        cache->slot_count = cache->used_count; // the disk is full, so the file grows no more
    }
    TAILQ_INSERT_TAIL(&cache->by_use, slot, by_use);
    pthread_mutex_unlock(&cache->lock);
}

void chunk_cache_forget(struct chunk_cache *cache, struct fingerprint object)
{
    pthread_mutex_lock(&cache->lock);
    struct chunk_name name = {object};
    for (struct slot *slot; (slot = find(cache, name)); name.number++) {
        empty(cache, slot);
        TAILQ_REMOVE(&cache->by_use, slot, by_use);
        TAILQ_INSERT_HEAD(&cache->by_use, slot, by_use);
    }
    pthread_mutex_unlock(&cache->lock);
}
