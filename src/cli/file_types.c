#include "cli/file_types.h"

#include <string.h>

#include "base/clock.h"
#include "format/counts.h"
#include "profile/profile_type.h"
#include "profile/value_text.h"

static const char *type_of(const struct pyro_profile *profile, size_t column)
{
    return profile_string(profile, profile->types.items[column].type);
}

static const char *unit_of(const struct pyro_profile *profile, size_t column)
{
    return profile_string(profile, profile->types.items[column].unit);
}

static struct value_type value_type_of(struct pyro_profile *profile, const char *type,
                                       const char *unit)
{
    uint32_t type_id = profile_add_string(profile, type);
    return (struct value_type){type_id, profile_add_string(profile, unit)};
}

// Pyroscope refuses a dash in a sample type, and a colon would split its ID.
static uint32_t plain_string(struct pyro_profile *profile, uint32_t id)
{
    AUTO_FREE char *text = strdup(profile_string(profile, id));
    profile->failed |= !text;
    for (char *c = text; c && (c = strpbrk(c, "-: ")); c++)
        *c = '_';
    return text ? profile_add_string(profile, text) : 0;
}

static struct pyro_error *make_cpu_time(struct pyro_profile *profile, size_t column,
                                        int64_t ns_per_value)
{
    profile->period_type = value_type_of(profile, "cpu", "nanoseconds");
    if (ns_per_value > 1)
        profile->period = ns_per_value;
    return counts_scale(profile, column, ns_per_value, "cpu", "nanoseconds");
}

// Returns the CPU time that a value stands for, or 0 to leave the column as it is. pprof's counts
// stay counts, as they do when an SDK sends them.
static int64_t cpu_ns_per_value(const struct pyro_profile *profile, size_t column,
                                enum profile_format format, int64_t sample_rate)
{
    const char *type = type_of(profile, column), *unit = unit_of(profile, column);
    const char *sampled = profile_string(profile, profile->period_type.type);
    if (!strcmp(unit, "nanoseconds"))
        return !*sampled && (!strcmp(type, "cpu") || !strcmp(type, "time"));
    if (strcmp(type, "samples") != 0 || !strcmp(unit, "bytes") || format == PROFILE_FORMAT_PPROF)
        return 0;
    if (format == PROFILE_FORMAT_OTLP)
        return strcmp(sampled, "cpu") != 0 ? 0 : MAX(profile->period, 0);
    return profile->types.len == 1 ? NS_PER_SEC / sample_rate : 0;
}

static struct pyro_error *standardise(struct pyro_profile *profile, size_t column,
                                      enum profile_format format, int64_t sample_rate)
{
    int64_t ns_per_value = cpu_ns_per_value(profile, column, format, sample_rate);
    if (ns_per_value)
        return make_cpu_time(profile, column, ns_per_value);
    if (!strcmp(unit_of(profile, column), UNIT_MILLIONTHS))
        TRY(counts_scale(profile, column, 1, type_of(profile, column), "count"));
    profile->types.items[column].type = plain_string(profile, profile->types.items[column].type);
    return NULL;
}

// Returns NULL for a type that does not tell.
static const char *name_of_type(const char *type)
{
    // The first match wins. Go's block profiles have the types of its mutex profiles.
    static const char *const hints[][2] = {
        {"offcpu", "offcpu"},   {"waits", "offcpu"},         {"off_cpu", "off_cpu"},
        {"cpu", "process_cpu"}, {"cycles", "process_cpu"},   {"wall", "wall"},
        {"alloc", "memory"},    {"inuse", "memory"},         {"space", "memory"},
        {"objects", "memory"},  {"heap", "memory"},          {"live", "memory"},
        {"block_", "block"},    {"lock_", "mutex"},          {"contentions", "mutex"},
        {"delay", "mutex"},     {"goroutine", "goroutines"}, {"exception", "exceptions"},
    };
    for (size_t i = 0; i < ARRAY_LEN(hints); i++)
        if (strstr(type, hints[i][0]))
            return hints[i][1];
    return NULL;
}

// A count of samples goes with what was sampled.
static const char *name_of_column(const struct pyro_profile *profile, size_t column)
{
    const char *type = type_of(profile, column);
    if (*type && strcmp(type, "samples") != 0)
        return name_of_type(type) ?: type;
    const char *sampled = profile_string(profile, profile->period_type.type);
    if (profile->types.len == 2 && *type_of(profile, !column))
        sampled = type_of(profile, !column);
    if (!strcmp(unit_of(profile, column), "bytes"))
        return "memory";
    return name_of_type(sampled) ?: profile->types.len == 2 && *sampled ? sampled : "process_cpu";
}

static struct pyro_error *apply_id(struct pyro_profile *profile, const char *id, const char **name)
{
    AUTO(arena_deinit) struct arena arena = {0};
    struct profile_type type;
    TRY(profile_type_parse(id, &arena, &type));
    if (profile->types.len != 1)
        return error_new(PYRO_ERROR_INVALID,
                         "it has %zu sample types, and --profile-type names one; give only the "
                         "first part, as in --profile-type %s",
                         profile->types.len, type.name);
    *name = profile_string(profile, profile_add_string(profile, type.name));
    profile->period_type = value_type_of(profile, type.period_type, type.period_unit);
    return counts_scale(profile, 0, 1, type.sample_type, type.sample_unit);
}

static bool has_value(const struct pyro_profile *profile, size_t column)
{
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        if (profile_values(profile, i)[column] > 0)
            return true;
    return false;
}

// Takes the columns that have the name of column `first`, and clears their names.
static struct pyro_error *take_part(const struct pyro_profile *profile, const char **names,
                                    size_t first, typed_parts *out)
{
    if (!vec_resize(out, out->len + 1))
        return error_no_memory();
    struct typed_part *part = &out->items[out->len - 1];
    *part = (struct typed_part){names[first], *profile};
    part->view.types = (__typeof__(profile->types)){0};
    part->view.values = (__typeof__(profile->values)){0};
    part->view.default_type = 0;
    AUTO(vec_deinit) VEC(size_t) columns = {0};
    for (size_t column = first; column < profile->types.len; column++) {
        if (!names[column] || strcmp(names[column], part->name) != 0)
            continue;
        names[column] = NULL;
        if (!vec_push(&columns, column) ||
            !vec_push(&part->view.types, profile->types.items[column]))
            return error_no_memory();
    }
    for (uint32_t row = 0; row < profile_sample_count(profile); row++)
        vec_each (column, &columns)
            if (!vec_push(&part->view.values, profile_values(profile, row)[*column]))
                return error_no_memory();
    // One period cannot describe the several kinds that a file holds.
    const char *sampled = name_of_type(profile_string(profile, profile->period_type.type));
    if (columns.len < profile->types.len && sampled && strcmp(sampled, part->name) != 0) {
        part->view.period_type = (struct value_type){0};
        part->view.period = 0;
    }
    return NULL;
}

struct pyro_error *file_types_assign(const struct named_profile *item, enum profile_format format,
                                     const struct type_choice *choice, typed_parts *out)
{
    struct pyro_profile *profile = item->profile;
    const char *name = choice->given ?: item->name;
    bool is_whole_id = name && strchr(name, ':');
    if (is_whole_id)
        TRY(apply_id(profile, name, &name));
    for (size_t column = 0; column < profile->types.len && !is_whole_id; column++)
        TRY(standardise(profile, column, format, choice->sample_rate));
    TRY(profile_error(profile));
    AUTO_FREE const char **names = calloc(profile->types.len + 1, sizeof *names);
    if (!names)
        return error_no_memory();
    for (size_t column = 0; column < profile->types.len; column++)
        if (has_value(profile, column))
            names[column] = name ?: name_of_column(profile, column);
    for (size_t column = 0; column < profile->types.len; column++)
        if (names[column])
            TRY(take_part(profile, names, column, out));
    return NULL;
}

void typed_parts_deinit(typed_parts *parts)
{
    vec_each (part, parts) {
        vec_deinit(&part->view.types);
        vec_deinit(&part->view.values);
    }
    vec_deinit(parts);
}
