#include "cli/query_type.h"

#include <string.h>

#define CPU_TYPE "process_cpu:cpu:nanoseconds:cpu:nanoseconds"

// The ways in which a name can stand for an ID, from the worst.
enum fit {
    FIT_NONE,
    FIT_START,       // "mutex" and "mutex:delay"
    FIT_SAMPLE_TYPE, // "delay"
    FIT_USUAL,       // "cpu", for the type that nearly every profiler sends
    FIT_WHOLE,
};

static const char *next_part(const char *parts)
{
    parts += strcspn(parts, ":");
    return parts + (*parts == ':');
}

static bool starts_with_parts(const char *parts, const char *name, size_t len)
{
    return !strncmp(parts, name, len) && parts[len] == ':';
}

static enum fit fit_of(const char *name, size_t len, const char *id)
{
    if (!strncmp(id, name, len) && !id[len])
        return FIT_WHOLE;
    if (starts_with_parts(next_part(id), name, len))
        return strcmp(id, CPU_TYPE) ? FIT_SAMPLE_TYPE : FIT_USUAL;
    return starts_with_parts(id, name, len) ? FIT_START : FIT_NONE;
}

// Returns how many of `ids` fit the name best, and gives the first of them.
static size_t best_fits(const char *name, size_t len, struct name_list ids, const char **first)
{
    enum fit best = FIT_NONE;
    size_t count = 0;
    for (size_t i = 0; i < ids.len; i++) {
        enum fit fit = fit_of(name, len, ids.items[i]);
        if (fit > best) {
            best = fit;
            count = 0;
            *first = ids.items[i];
        }
        count += fit != FIT_NONE && fit == best;
    }
    return count;
}

static bool picks(const char *name, size_t len, const char *id, struct name_list ids)
{
    const char *picked = "";
    return len && best_fits(name, len, ids, &picked) == 1 && !strcmp(picked, id);
}

void type_append_short_name(struct buf *out, const char *id, struct name_list ids)
{
    const char *sample_type = next_part(id);
    size_t len = strcspn(sample_type, ":"), start_len = (size_t)(sample_type - id) + len;
    if (picks(sample_type, len, id, ids))
        buf_append(out, sample_type, len);
    else
        buf_append(out, id, picks(id, start_len, id, ids) ? start_len : strlen(id));
}

void type_append_short_names(struct buf *out, struct name_list ids)
{
    for (size_t i = 0; i < ids.len; i++) {
        buf_puts(out, i ? ", " : "");
        type_append_short_name(out, ids.items[i], ids);
    }
}

// Times and bytes say more than the counts that come with them.
static const char *default_type(struct name_list ids)
{
    static const char *const favourites[] = {"cpu", "itimer", "process_cpu", "wall"};
    const char *id = ids.items[0];
    for (size_t i = 0; i < ARRAY_LEN(favourites); i++)
        if (best_fits(favourites[i], strlen(favourites[i]), ids, &id))
            return id;
    for (size_t i = 0; i < ids.len; i++)
        if (!starts_with_parts(next_part(next_part(ids.items[i])), "count", strlen("count")))
            return ids.items[i];
    return id;
}

struct pyro_error *type_choose(const char *name, struct name_list ids, const char **out)
{
    if (!name) {
        *out = default_type(ids);
        return NULL;
    }
    size_t len = strlen(name), count = best_fits(name, len, ids, out);
    if (count == 1)
        return NULL;
    AUTO(buf_deinit) struct buf names = {0};
    for (size_t i = 0; i < ids.len; i++) {
        if (!count || fit_of(name, len, ids.items[i]) == fit_of(name, len, *out)) {
            buf_puts(&names, names.len ? ", " : "");
            type_append_short_name(&names, ids.items[i], ids);
        }
    }
    if (count)
        return error_new(PYRO_ERROR_INVALID, "--type %s could be any of %s; give one of those",
                         name, buf_str(&names));
    return error_new(PYRO_ERROR_NOT_FOUND, "there is no type %s in this range, only %s", name,
                     buf_str(&names));
}
