// The hash map from 64-bit keys to a number or a pointer. A zeroed one is empty and ready.
// For keys of other shapes, number them with base/intern.h.
#pragma once

#include "base/macros.h"

struct map_entry {
    uint64_t key;
    union {
        uint64_t number;
        void *pointer;
    };
};

struct map {
    struct map_entry *entries;
    bool *used;
    size_t len, cap;
};

/** Returns the key's entry or NULL. Entries move when the map gains or loses a key. */
struct map_entry *map_find(const struct map *map, uint64_t key);

/** Returns the key's entry, adding one whose value is zero if need be. NULL when out of memory. */
struct map_entry *map_put(struct map *map, uint64_t key);

/** Returns the key's pointer, or NULL if the key is absent. */
static inline void *map_pointer(const struct map *map, uint64_t key)
{
    struct map_entry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

void map_remove(struct map *map, uint64_t key);

/** Frees the table, not what it points to, and leaves it empty and ready. */
void map_deinit(struct map *map);

/** Loops over the entries in no order. Keys must not be added or removed meanwhile. */
#define map_each(entry, map)                                                                       \
    for (struct map_entry *entry = map_next(map, NULL); entry; entry = map_next(map, entry))
struct map_entry *map_next(const struct map *map, const struct map_entry *after);
