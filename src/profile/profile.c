#include "profile/profile.h"

#include <string.h>

#include "base/utf8.h"

static uint32_t add(struct pyro_profile *profile, struct intern *table, const void *data,
                    size_t len)
{
    uint32_t id = intern_add(table, data, len);
    profile->failed |= id == INTERN_NONE;
    return id == INTERN_NONE ? 0 : id;
}

struct pyro_error *profile_create(struct pyro_profile **out)
{
    AUTO(profile_release) struct pyro_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return error_no_memory();
    profile_add_string(profile, "");
    profile_add_mapping(profile, (struct mapping){0});
    profile_add_function(profile, (struct function){0});
    profile_add_location(profile, 0, 0, NULL, 0);
    profile_add_stack(profile, NULL, 0);
    profile_add_labels(profile, NULL, 0);
    TRY(profile_error(profile));
    *out = TAKE(profile);
    return NULL;
}

void profile_destroy(struct pyro_profile *profile)
{
    if (!profile)
        return;
    vec_deinit(&profile->types);
    vec_deinit(&profile->comments);
    vec_deinit(&profile->values);
    intern_deinit(&profile->strings);
    intern_deinit(&profile->mappings);
    intern_deinit(&profile->functions);
    intern_deinit(&profile->locations);
    intern_deinit(&profile->stacks);
    intern_deinit(&profile->label_sets);
    intern_deinit(&profile->samples);
    free(profile->public_types);
    free(profile);
}

struct pyro_error *profile_error(const struct pyro_profile *profile)
{
    return profile->failed ? error_no_memory() : NULL;
}

void profile_add_type(struct pyro_profile *profile, const char *type, const char *unit)
{
    struct value_type column;
    column.type = profile_add_string(profile, type);
    column.unit = profile_add_string(profile, unit);
    profile->failed |= !vec_push(&profile->types, column);
}

uint32_t profile_add_text(struct pyro_profile *profile, const char *text, size_t len)
{
    return len || !intern_count(&profile->strings) ? add(profile, &profile->strings, text, len) : 0;
}

uint32_t profile_add_string(struct pyro_profile *profile, const char *text)
{
    return profile_add_text(profile, text, strlen(text));
}

uint32_t profile_add_repaired(struct pyro_profile *profile, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t len = strlen(text);
    if (utf8_valid(text, len))
        return profile_add_text(profile, text, len);
    AUTO(buf_deinit) struct buf repaired = {0};
    utf8_repair(&repaired, text, len);
    uint32_t id = profile_add_string(profile, buf_str(&repaired));
    profile->failed |= repaired.failed;
    return id;
}

uint32_t profile_add_mapping(struct pyro_profile *profile, struct mapping mapping)
{
    return add(profile, &profile->mappings, &mapping, sizeof mapping);
}

uint32_t profile_add_function(struct pyro_profile *profile, struct function function)
{
    return add(profile, &profile->functions, &function, sizeof function);
}

uint32_t profile_add_location(struct pyro_profile *profile, uint32_t mapping, uint64_t address,
                              const struct line *lines, size_t line_count)
{
    union {
        struct location location;
        char room[256];
    } small;
    size_t size = sizeof(struct location) + line_count * sizeof *lines;
    AUTO_FREE struct location *large = size > sizeof small ? malloc(size) : NULL;
    struct location *location = size > sizeof small ? large : &small.location;
    if (!location) {
        profile->failed = true;
        return 0;
    }
    *location = (struct location){address, mapping, (uint32_t)line_count};
    if (line_count)
        memcpy(location->lines, lines, line_count * sizeof *lines);
    return add(profile, &profile->locations, location, size);
}

uint32_t profile_add_named_location(struct pyro_profile *profile, const char *name, size_t len)
{
    struct function function = {.name = profile_add_text(profile, name, len)};
    struct line line = {.function = profile_add_function(profile, function)};
    return profile_add_location(profile, 0, 0, &line, 1);
}

uint32_t profile_add_stack(struct pyro_profile *profile, const uint32_t *locations, size_t depth)
{
    return add(profile, &profile->stacks, locations, depth * sizeof *locations);
}

static int compare_labels(const void *left, const void *right)
{
    const struct label *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : memcmp(a, b, sizeof *a);
}

uint32_t profile_add_labels(struct pyro_profile *profile, struct label *labels, size_t count)
{
    if (count > 1)
        qsort(labels, count, sizeof *labels, compare_labels);
    return add(profile, &profile->label_sets, labels, count * sizeof *labels);
}

void profile_add_sample(struct pyro_profile *profile, uint32_t stack, uint32_t labels,
                        const int64_t *values)
{
    // Make the row first, so that no sample is ever without one.
    size_t columns = profile->types.len, rows = profile_sample_count(profile);
    profile->failed |= !vec_resize(&profile->values, (rows + 1) * columns);
    if (profile->failed)
        return;
    struct sample sample = {stack, labels};
    uint32_t index = add(profile, &profile->samples, &sample, sizeof sample);
    profile->values.len = profile_sample_count(profile) * columns;
    for (size_t column = 0; column < columns && !profile->failed; column++) {
        int64_t *sum = &profile_values(profile, index)[column];
        *sum = add_saturating(*sum, values[column]);
    }
}

size_t profile_default_column(const struct pyro_profile *profile)
{
    for (size_t column = 0; profile->default_type && column < profile->types.len; column++)
        if (profile->types.items[column].type == profile->default_type)
            return column;
    return profile->types.len - 1;
}

struct pyro_error *profile_find_column(const struct pyro_profile *profile, const char *type,
                                       size_t *column)
{
    if (!profile->types.len)
        return error_new(PYRO_ERROR_INVALID, "the profile has no sample types");
    if (!type) {
        *column = profile_default_column(profile);
        return NULL;
    }
    AUTO(buf_deinit) struct buf names = {0};
    for (size_t i = 0; i < profile->types.len; i++) {
        const char *name = profile_string(profile, profile->types.items[i].type);
        if (!strcmp(name, type)) {
            *column = i;
            return NULL;
        }
        buf_printf(&names, "%s%s", i ? ", " : "", name);
    }
    return error_new(PYRO_ERROR_NOT_FOUND, "the profile has no sample type \"%s\"; choose from %s",
                     type, buf_str(&names));
}

int64_t profile_total(const struct pyro_profile *profile, size_t column)
{
    int64_t total = 0;
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        total = add_saturating(total, profile_values(profile, i)[column]);
    return total;
}
