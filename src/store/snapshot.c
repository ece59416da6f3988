#include "store/snapshot.h"

// False when out of memory.
#define COPY_VEC(to, from, arena)                                                                  \
    ((to).len = (to).cap = (from).len,                                                             \
     (to).items = (void *)arena_copy(arena, (from).items, (from).len * sizeof *(from).items))

static bool copy_intern(struct intern *to, const struct intern *from, struct arena *arena)
{
    to->key_bytes = from->key_bytes;
    return COPY_VEC(to->keys, from->keys, arena);
}

static bool copy_symbols(struct pyro_profile *to, const struct pyro_profile *from,
                         struct arena *arena)
{
    return copy_intern(&to->strings, &from->strings, arena) &&
           copy_intern(&to->mappings, &from->mappings, arena) &&
           copy_intern(&to->functions, &from->functions, arena) &&
           copy_intern(&to->locations, &from->locations, arena);
}

struct pyro_error *snapshot_take(struct snapshot *snapshot, const struct dictionary *from)
{
    struct dictionary *to = &snapshot->dictionary;
    struct arena *arena = &snapshot->tables;
    to->symbols = &snapshot->symbols;
    bool is_copied = copy_symbols(to->symbols, from->symbols, arena) &&
                     COPY_VEC(to->stacks.nodes, from->stacks.nodes, arena);
    return is_copied ? NULL : error_no_memory();
}

void snapshot_deinit(struct snapshot *snapshot)
{
    arena_deinit(&snapshot->tables);
    *snapshot = (struct snapshot){0};
}
