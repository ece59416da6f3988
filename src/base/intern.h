// Numbers distinct byte strings 0, 1, 2... in order of first sight. A zeroed table is empty and
// ready. Structs can be keys too, if they have no padding.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

#define INTERN_NONE UINT32_MAX

struct interned {
    const void *data; // aligned to 8 and followed by a NUL; it never moves
    uint32_t len;
    uint32_t hash;
};

struct intern {
    VEC(struct interned) keys;
    uint32_t *slots; // id + 1, or 0 when free
    size_t slot_count;
    size_t key_bytes; // the sum of the keys' lengths
    struct arena arena;

    /** Once set, nothing is found, and every key is taken for new. That is far quicker. */
    bool only_appends;
};

/** Returns the id of these bytes, copying them if they are new. INTERN_NONE when out of memory. */
uint32_t intern_add(struct intern *table, const void *data, size_t len);

/** Makes room for so many more keys, of about so many bytes in all. False when out of memory. */
MUST_USE bool intern_reserve(struct intern *table, size_t keys, size_t bytes);

/** Returns the id of these bytes, or INTERN_NONE. */
uint32_t intern_find(const struct intern *table, const void *data, size_t len);

static inline uint32_t intern_count(const struct intern *table)
{
    return (uint32_t)table->keys.len;
}

static inline const void *intern_data(const struct intern *table, uint32_t id)
{
    return table->keys.items[id].data;
}

static inline size_t intern_len(const struct intern *table, uint32_t id)
{
    return table->keys.items[id].len;
}

/** Frees the table, and leaves it empty and ready. */
void intern_deinit(struct intern *table);
