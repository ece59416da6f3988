// Memory for things that die together. A zeroed arena is empty and ready.
#pragma once

#include "base/macros.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/** Returns `size` uninitialised bytes aligned to 8, or NULL when out of memory. */
void *arena_alloc(struct arena *arena, size_t size);

/** Returns `count` zeroed items, or NULL when out of memory or when the size overflows. */
void *arena_calloc(struct arena *arena, size_t count, size_t item_size);
#define arena_array(arena, type, count) ((type *)arena_calloc(arena, count, sizeof(type)))

/** Returns a copy of `len` bytes with a NUL after them, or NULL when out of memory. */
char *arena_copy(struct arena *arena, const void *data, size_t len);
char *arena_strdup(struct arena *arena, const char *text);
PRINTF_LIKE(2, 3) char *arena_printf(struct arena *arena, const char *format, ...);

/** Takes room for so many more bytes at once, if it can. */
void arena_expect(struct arena *arena, size_t size);

/** Returns how many bytes it has taken from the system. */
size_t arena_size(const struct arena *arena);

/** Frees everything, and leaves the arena empty and ready. */
void arena_deinit(struct arena *arena);
