#include "base/map.h"

#include "base/hash.h"

// Returns the key's slot, or the free slot where it belongs.
static size_t probe(const struct map *map, uint64_t key)
{
    size_t mask = map->cap - 1, at = hash_u64(key) & mask;
    while (map->used[at] && map->entries[at].key != key)
        at = (at + 1) & mask;
    return at;
}

static bool grow(struct map *map)
{
    struct map larger = {.len = map->len, .cap = map->cap ? 2 * map->cap : 16};
    larger.entries = calloc(larger.cap, sizeof *larger.entries + sizeof *larger.used);
    if (!larger.entries)
        return false;
    larger.used = (bool *)(larger.entries + larger.cap);
    map_each (entry, map) {
        size_t at = probe(&larger, entry->key);
        larger.entries[at] = *entry;
        larger.used[at] = true;
    }
    free(map->entries);
    *map = larger;
    return true;
}

struct map_entry *map_find(const struct map *map, uint64_t key)
{
    if (!map->len)
        return NULL;
    size_t at = probe(map, key);
    return map->used[at] ? &map->entries[at] : NULL;
}

struct map_entry *map_put(struct map *map, uint64_t key)
{
    if (4 * map->len >= 3 * map->cap && !grow(map))
        return map_find(map, key);
    size_t at = probe(map, key);
    if (!map->used[at]) {
        map->entries[at] = (struct map_entry){.key = key};
        map->used[at] = true;
        map->len++;
    }
    return &map->entries[at];
}

void map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    if (!entry)
        return;
    // Pull later entries of the run into the hole, so that no tombstone is needed.
    size_t mask = map->cap - 1, hole = (size_t)(entry - map->entries);
    for (size_t at = (hole + 1) & mask; map->used[at]; at = (at + 1) & mask) {
        size_t home = hash_u64(map->entries[at].key) & mask;
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->used[hole] = false;
    map->len--;
}

struct map_entry *map_next(const struct map *map, const struct map_entry *after)
{
    for (size_t at = after ? (size_t)(after - map->entries) + 1 : 0; at < map->cap; at++)
        if (map->used[at])
            return &map->entries[at];
    return NULL;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
