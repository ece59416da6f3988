#include "base/vec.h"

#include <string.h>

// The layout that every VEC shares.
struct __attribute__((may_alias)) any_vec {
    char *items;
    size_t len, cap;
};

bool vec_grow(void *vec, size_t extra, size_t item_size)
{
    struct any_vec *v = vec;
    size_t needed;
    if (__builtin_add_overflow(v->len, extra, &needed))
        return false;
    if (needed <= v->cap)
        return true;
    size_t cap = MAX(needed, v->cap + v->cap / 2 + 8);
    char *items = reallocarray(v->items, cap, item_size);
    if (!items)
        return false;
    v->items = items;
    v->cap = cap;
    return true;
}

bool vec_replace(void *vec, size_t at, size_t count, size_t added, size_t item_size)
{
    struct any_vec *v = vec;
    if (!count && !added)
        return true;
    if (added > count && !vec_grow(vec, added - count, item_size))
        return false;
    char *gap = v->items + at * item_size;
    memmove(gap + added * item_size, gap + count * item_size, (v->len - at - count) * item_size);
    memset(gap, 0, added * item_size);
    v->len = v->len - count + added;
    return true;
}

bool vec_set_len(void *vec, size_t len, size_t item_size)
{
    struct any_vec *v = vec;
    if (len > v->len)
        return vec_replace(vec, v->len, 0, len - v->len, item_size);
    v->len = len;
    return true;
}

void vec_deinit(void *vec)
{
    struct any_vec *v = vec;
    free(v->items);
    *v = (struct any_vec){0};
}
