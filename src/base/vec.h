// The typed, growable array. A zeroed one is empty and ready.
//
//     AUTO(vec_deinit) VEC(int) primes = {0};
//     if (!vec_push(&primes, 2))
//         return error_no_memory();
//
// The macros evaluate their first argument more than once.
#pragma once

#include "base/macros.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t len, cap;                                                                           \
    }

/** Makes room for `extra` more items. False when out of memory, with the vector unchanged. */
#define vec_reserve(vec, extra)                                                                    \
    ((size_t)(extra) <= (vec)->cap - (vec)->len || vec_grow((vec), (extra), sizeof *(vec)->items))

/** Appends one item. False when out of memory. */
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, 1) && ((vec)->items[(vec)->len] = (__VA_ARGS__), (vec)->len++, true))

/** Sets the length, zeroing any new items. False when out of memory. */
#define vec_resize(vec, new_len) vec_set_len((vec), (new_len), sizeof *(vec)->items)

/** Replaces `count` items from index `at` with `added` zeroed ones. False when out of memory. */
#define vec_splice(vec, at, count, added)                                                          \
    vec_replace((vec), (at), (count), (added), sizeof *(vec)->items)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->len ? qsort((vec)->items, (vec)->len, sizeof *(vec)->items, compare) : (void)0)

/** Loops with `item` pointing at each element. The vector must not grow meanwhile. */
#define vec_each(item, vec)                                                                        \
    for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)

/** Frees any VEC, and leaves it empty and ready. */
void vec_deinit(void *vec);

MUST_USE bool vec_grow(void *vec, size_t extra, size_t item_size);
MUST_USE bool vec_set_len(void *vec, size_t len, size_t item_size);
bool vec_replace(void *vec, size_t at, size_t count, size_t added, size_t item_size);
