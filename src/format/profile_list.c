#include "format/profile_list.h"

#include <string.h>

#include "base/buf.h"
#include "profile/rewrite.h"

void profile_list_deinit(profile_list *list)
{
    vec_each (item, list)
        profile_destroy(item->profile);
    vec_deinit(list);
}

struct pyro_error *profile_list_take(profile_list *list, const char *name,
                                     struct pyro_profile **profile)
{
    TRY(profile_error(*profile));
    if (!vec_push(list, (struct named_profile){name, *profile}))
        return error_no_memory();
    *profile = NULL;
    return NULL;
}

static bool is_of_locks(const struct named_profile *item)
{
    return item->name && (!strcmp(item->name, "mutex") || !strcmp(item->name, "block"));
}

// Returns the column of `joined` that takes this one's values, adding it if it is new.
static size_t join_column(struct pyro_profile *joined, const struct named_profile *item,
                          struct value_type column)
{
    AUTO(buf_deinit) struct buf name = {0};
    if (is_of_locks(item))
        buf_printf(&name, "%s_", item->name);
    buf_puts(&name, profile_string(item->profile, column.type));
    const char *unit = profile_string(item->profile, column.unit);
    for (size_t i = 0; i < joined->types.len; i++)
        if (!strcmp(profile_string(joined, joined->types.items[i].type), buf_str(&name)) &&
            !strcmp(profile_string(joined, joined->types.items[i].unit), unit))
            return i;
    profile_add_type(joined, buf_str(&name), unit);
    joined->failed |= name.failed;
    return joined->types.len - 1;
}

// Gives a profile all the columns of `joined`, so that its samples can be copied as they are.
static struct pyro_error *widen(const struct named_profile *item, struct pyro_profile *joined)
{
    struct pyro_profile *profile = item->profile;
    size_t width = joined->types.len, rows = profile_sample_count(profile);
    AUTO(vec_deinit) __typeof__(profile->values) narrow = profile->values;
    profile->values = (__typeof__(profile->values)){0};
    if (!vec_resize(&profile->values, rows * width))
        return error_no_memory();
    for (size_t from = 0; from < profile->types.len; from++) {
        size_t to = join_column(joined, item, profile->types.items[from]);
        for (size_t row = 0; row < rows; row++)
            profile->values.items[row * width + to] = narrow.items[row * profile->types.len + from];
    }
    return vec_resize(&profile->types, width) ? NULL : error_no_memory();
}

static struct pyro_error *join_samples(struct pyro_profile *joined,
                                       const struct named_profile *item)
{
    TRY(widen(item, joined));
    return rewrite_copy_samples(joined, item->profile);
}

static void join_times(struct pyro_profile *joined, const struct pyro_profile *profile)
{
    if (!joined->time_ns || (profile->time_ns && profile->time_ns < joined->time_ns))
        joined->time_ns = profile->time_ns;
    joined->duration_ns = MAX(joined->duration_ns, profile->duration_ns);
}

// The first profile is the one that viewers show, and gives the period.
static void adopt_defaults(struct pyro_profile *joined, const struct named_profile *first)
{
    struct rewrite copy = {first->profile, joined};
    struct value_type shown = first->profile->types.items[profile_default_column(first->profile)];
    size_t column = join_column(joined, first, shown);
    joined->default_type = joined->types.items[column].type;
    joined->period_type.type = rewrite_string(&copy, first->profile->period_type.type);
    joined->period_type.unit = rewrite_string(&copy, first->profile->period_type.unit);
    joined->period = first->profile->period;
}

struct pyro_error *profile_list_join(profile_list *list, struct pyro_profile **out)
{
    AUTO(profile_list_deinit) profile_list parts = *list;
    *list = (profile_list){0};
    if (!parts.len)
        return error_new(PYRO_ERROR_CORRUPT, "it holds no samples; record for longer");
    if (parts.len == 1 && !is_of_locks(parts.items)) {
        *out = TAKE(parts.items[0].profile);
        return NULL;
    }
    AUTO(profile_release) struct pyro_profile *joined = NULL;
    TRY(profile_create(&joined));
    vec_each (item, &parts) {
        vec_each (column, &item->profile->types)
            join_column(joined, item, *column);
        join_times(joined, item->profile);
    }
    TRY(profile_error(joined));
    adopt_defaults(joined, parts.items);
    vec_each (item, &parts)
        TRY(join_samples(joined, item));
    TRY(profile_error(joined));
    *out = TAKE(joined);
    return NULL;
}
