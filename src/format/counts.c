#include "format/counts.h"

#include <inttypes.h>
#include <string.h>

#include "profile/value_text.h"

void counts_write(struct buf *out, int64_t value, const char *unit)
{
    bool is_whole = strcmp(unit, UNIT_MILLIONTHS) != 0;
    buf_printf(out, "%" PRId64, is_whole ? value : value / 1000000);
    // All six places, as 1.234 could be taken for thousands.
    if (!is_whole && value % 1000000)
        buf_printf(out, ".%06" PRId64, value % 1000000);
}

struct pyro_error *counts_scale(struct pyro_profile *profile, size_t column, int64_t factor,
                                const char *type, const char *unit)
{
    struct value_type *value_type = &profile->types.items[column];
    int64_t divisor =
        strcmp(profile_string(profile, value_type->unit), UNIT_MILLIONTHS) != 0 ? 1 : 1000000;
    int64_t carry = divisor / 2;
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        int64_t *value = &profile_values(profile, i)[column];
        __int128 exact = (__int128)*value * factor + carry, whole = exact / divisor;
        if (whole > INT64_MAX || whole < INT64_MIN)
            return error_new(PYRO_ERROR_INVALID,
                             "a count is too large when each stands for %" PRId64 " %s", factor,
                             unit);
        carry = (int64_t)(exact % divisor);
        *value = (int64_t)whole;
    }
    value_type->type = profile_add_string(profile, type);
    value_type->unit = profile_add_string(profile, unit);
    return profile_error(profile);
}
