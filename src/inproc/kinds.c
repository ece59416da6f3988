#include "inproc/kinds.h"

#include <string.h>

#include "base/buf.h"
#include "profile/profile.h"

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
    {KIND_OFF_CPU,
     "offcpu",
     "Off-CPU",
     "offcpu",
     {{"waits", "count"}, {"offcpu", "nanoseconds"}},
     {"offcpu", "nanoseconds"},
     "offcpu"},
};

const struct kind *kind_of(uint32_t bit)
{
    each_kind(kind, bit & ALL_KINDS) return kind->bit == bit ? kind : NULL;
    return NULL;
}

static struct pyro_error *refuse_kind(const char *name, size_t len, uint32_t allowed)
{
    AUTO(buf_deinit) struct buf choices = {0};
    each_kind(kind, allowed)
    {
        const char *before = !choices.len ? "" : allowed >= 2 * kind->bit ? ", " : " and ";
        buf_printf(&choices, "%s%s", before, kind->name);
    }
    return error_new(PYRO_ERROR_INVALID, "\"%.*s\" is no kind of profile; choose from %s", (int)len,
                     name, buf_str(&choices));
}

struct pyro_error *kinds_parse(const char *names, uint32_t allowed, uint32_t *bits)
{
    uint32_t found = 0;
    for (const char *name = names;; name++) {
        name += strspn(name, " ");
        size_t len = strcspn(name, ", ");
        uint32_t bit = 0;
        each_kind(kind, allowed) bit |=
            strlen(kind->name) == len && !strncmp(kind->name, name, len) ? kind->bit : 0;
        if (!bit)
            return refuse_kind(name, len, allowed);
        found |= bit;
        name += len + strspn(name + len, " ");
        if (!*name)
            break;
        name -= *name != ',';
    }
    *bits = found;
    return NULL;
}

struct pyro_error *kind_create_profile(const struct kind *kind, int64_t period_ns,
                                       struct pyro_profile **out)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    for (size_t i = 0; i < 2; i++)
        profile_add_type(profile, kind->columns[i].type, kind->columns[i].unit);
    TRY(profile_error(profile));
    profile->period_type = profile->types.items[1];
    profile->period = period_ns;
    *out = TAKE(profile);
    return NULL;
}
