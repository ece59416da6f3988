#include "profile/profile_type.h"

#include <string.h>

struct pyro_error *profile_type_parse(const char *id, struct arena *arena, struct profile_type *out)
{
    char *rest = arena_strdup(arena, id);
    if (!rest)
        return error_no_memory();
    const char *parts[6] = {0};
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        parts[i] = strsep(&rest, ":");
    if (!parts[4] || rest)
        return error_new(PYRO_ERROR_INVALID,
                         "\"%.200s\" is not a profile type; write "
                         "name:sample_type:sample_unit:period_type:period_unit",
                         id);
    *out = (struct profile_type){parts[0], parts[1], parts[2], parts[3], parts[4]};
    return NULL;
}

const char *profile_type_id(const struct profile_type *type, struct arena *arena)
{
    return arena_printf(arena, "%s:%s:%s:%s:%s", type->name, type->sample_type, type->sample_unit,
                        type->period_type, type->period_unit);
}

bool profile_type_is_in_use(const char *sample_type)
{
    // "space" and "objects" are the heap profiles of Node.js and jemalloc.
    static const char *const others[] = {"live",         "goroutine", "goroutines", "goroutineleak",
                                         "threadcreate", "space",     "objects"};
    for (size_t i = 0; i < ARRAY_LEN(others); i++)
        if (!strcmp(sample_type, others[i]))
            return true;
    return !strncmp(sample_type, "inuse_", strlen("inuse_"));
}
