#include "profile/merge.h"

#include <string.h>

#include "profile/profile_type.h"
#include "profile/rewrite.h"

static void negate(struct pyro_profile *profile)
{
    vec_each (value, &profile->values)
        *value = -MAX(*value, -INT64_MAX);
}

static struct pyro_error *check_types(const struct pyro_profile *a, const struct pyro_profile *b)
{
    bool same = a->types.len == b->types.len;
    for (size_t i = 0; same && i < a->types.len; i++) {
        struct value_type left = a->types.items[i], right = b->types.items[i];
        same = !strcmp(profile_string(a, left.type), profile_string(b, right.type)) &&
               !strcmp(profile_string(a, left.unit), profile_string(b, right.unit));
    }
    return same ? NULL : error_new(PYRO_ERROR_INVALID, "the profiles have different sample types");
}

static struct pyro_error *adopt_types(struct pyro_profile *to, const struct pyro_profile *from)
{
    vec_each (type, &from->types)
        profile_add_type(to, profile_string(from, type->type), profile_string(from, type->unit));
    to->default_type = profile_add_string(to, profile_string(from, from->default_type));
    to->period_type.type = profile_add_string(to, profile_string(from, from->period_type.type));
    to->period_type.unit = profile_add_string(to, profile_string(from, from->period_type.unit));
    to->period = from->period;
    return profile_error(to);
}

static void clear_in_use(struct pyro_profile *profile)
{
    for (size_t column = 0; column < profile->types.len; column++) {
        if (!profile_type_is_in_use(profile_string(profile, profile->types.items[column].type)))
            continue;
        for (uint32_t i = 0; i < profile_sample_count(profile); i++)
            profile_values(profile, i)[column] = 0;
    }
}

struct pyro_error *profile_merge(struct pyro_profile *total, const struct pyro_profile *later)
{
    TRY(total->types.len ? check_types(total, later) : adopt_types(total, later));
    if (!total->time_ns)
        total->time_ns = later->time_ns;
    total->duration_ns = add_saturating(total->duration_ns, later->duration_ns);
    clear_in_use(total);
    return rewrite_copy_samples(total, later);
}

struct pyro_error *profile_subtract(struct pyro_profile *profile,
                                    const struct pyro_profile *earlier)
{
    TRY(check_types(profile, earlier));
    negate(profile);
    struct pyro_error *error = rewrite_copy_samples(profile, earlier);
    negate(profile);
    return error;
}
