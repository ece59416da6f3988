#include "inproc/kinds.h"

#include <string.h>

const struct kind profile_kinds[] = {
    {PYRO_CPU,
     "cpu",
     "CPU",
     "process_cpu",
     {{"samples", "count"}, {"cpu", "nanoseconds"}},
     {"cpu", "nanoseconds"},
     "cpu"},
    {PYRO_WALL,
     "wall",
     "Wall time",
     "wall",
     {{"samples", "count"}, {"wall", "nanoseconds"}},
     {"wall", "nanoseconds"},
     "wall"},
    {PYRO_HEAP,
     "heap",
     "Heap",
     "memory",
     {{"alloc_objects", "count"},
      {"alloc_space", "bytes"},
      {"inuse_objects", "count"},
      {"inuse_space", "bytes"}},
     {"space", "bytes"},
     "alloc_space"},
    {PYRO_LOCK,
     "lock",
     "Lock",
     "mutex",
     {{"contentions", "count"},
      {"delay", "nanoseconds"},
      {"holder_contentions", "count"},
      {"holder_delay", "nanoseconds"}},
     {"contentions", "count"},
     "delay"},
};

const struct kind *kind_of(uint32_t bit)
{
    each_kind(kind, bit) return kind->bit == bit ? kind : NULL;
    return NULL;
}

struct pyro_error *kinds_parse(const char *names, uint32_t *bits)
{
    uint32_t found = 0;
    for (const char *name = names;; name++) {
        name += strspn(name, " ");
        size_t len = strcspn(name, ", ");
        uint32_t bit = 0;
        each_kind(kind, ALL_KINDS) bit |=
            strlen(kind->name) == len && !strncmp(kind->name, name, len) ? kind->bit : 0;
        if (!bit)
            return error_new(PYRO_ERROR_INVALID,
                             "\"%.*s\" is no kind of profile; choose from cpu, wall, heap and lock",
                             (int)len, name);
        found |= bit;
        name += len + strspn(name + len, " ");
        if (!*name)
            break;
        name -= *name != ',';
    }
    *bits = found;
    return NULL;
}
