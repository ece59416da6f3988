#include "base/intern.h"

#include <string.h>

#include "base/hash.h"

// Returns the key's slot, or the free slot where it belongs.
static uint32_t *probe(const struct intern *table, const void *data, size_t len, uint32_t hash)
{
    size_t mask = table->slot_count - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &table->slots[at];
        if (!*slot)
            return slot;
        const struct interned *key = &table->keys.items[*slot - 1];
        if (key->hash == hash && key->len == len && (!len || !memcmp(key->data, data, len)))
            return slot;
    }
}

static bool grow(struct intern *table, size_t keys)
{
    size_t count = MAX(table->slot_count, 32);
    while (count <= 2 * keys)
        count *= 2;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    for (uint32_t id = 0; id < table->keys.len; id++) {
        size_t at = table->keys.items[id].hash & (count - 1);
        while (slots[at])
            at = (at + 1) & (count - 1);
        slots[at] = id + 1;
    }
    free(table->slots);
    table->slots = slots;
    table->slot_count = count;
    return true;
}

bool intern_reserve(struct intern *table, size_t keys, size_t bytes)
{
    size_t all = table->keys.len + keys;
    arena_expect(&table->arena, bytes + 8 * keys);
    return vec_reserve(&table->keys, keys) &&
           (table->only_appends || 2 * all < table->slot_count || grow(table, all));
}

static uint32_t append(struct intern *table, const void *data, size_t len, uint32_t hash)
{
    const char *copy = arena_copy(&table->arena, data, len);
    if (!copy || !vec_push(&table->keys, (struct interned){copy, (uint32_t)len, hash}))
        return INTERN_NONE;
    table->key_bytes += len;
    return (uint32_t)table->keys.len - 1;
}

uint32_t intern_add(struct intern *table, const void *data, size_t len)
{
    if (len >= UINT32_MAX || table->keys.len >= INT32_MAX)
        return INTERN_NONE;
    if (table->only_appends)
        return append(table, data, len, 0);
    if (2 * table->keys.len >= table->slot_count && !grow(table, table->keys.len))
        return INTERN_NONE;
    uint32_t hash = (uint32_t)hash_bytes(data, len);
    uint32_t *slot = probe(table, data, len, hash);
    if (!*slot)
        *slot = append(table, data, len, hash) + 1; // which stays free after a failure
    return *slot - 1;
}

uint32_t intern_find(const struct intern *table, const void *data, size_t len)
{
    if (!table->keys.len || table->only_appends)
        return INTERN_NONE;
    uint32_t slot = *probe(table, data, len, (uint32_t)hash_bytes(data, len));
    return slot ? slot - 1 : INTERN_NONE;
}

void intern_deinit(struct intern *table)
{
    vec_deinit(&table->keys);
    free(table->slots);
    arena_deinit(&table->arena);
    *table = (struct intern){0};
}
