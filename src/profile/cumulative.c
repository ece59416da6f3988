#include "profile/cumulative.h"

#include <string.h>

#include "base/hash.h"

typedef VEC(size_t) column_list;

/** Hashes by content, which unlike ids mean the same in two profiles. */
struct hashes {
    uint64_t *of_locations, *of_samples;
};

static void hashes_deinit(struct hashes *hashes)
{
    free(hashes->of_locations);
    free(hashes->of_samples);
}

static uint64_t mix(uint64_t hash, uint64_t next)
{
    return hash_u64(31 * hash + next);
}

static uint64_t hash_string(const struct pyro_profile *profile, uint32_t id)
{
    return hash_bytes(profile_string(profile, id), intern_len(&profile->strings, id));
}

// An address tells frames apart only where there are no names, as names outlast a relocation.
static uint64_t hash_location(const struct pyro_profile *profile, const struct location *location,
                              const uint64_t *strings)
{
    const struct mapping *mapping = profile_mapping(profile, location->mapping);
    if (!location->line_count)
        return mix(strings[mapping->file], location_file_offset(location, mapping));
    uint64_t hash = 0;
    for (size_t i = 0; i < location->line_count; i++) {
        const struct function *function = profile_function(profile, location->lines[i].function);
        hash = mix(mix(hash, strings[function->name]), strings[function->file]);
        hash = mix(hash, location->lines[i].line);
    }
    return hash;
}

static uint64_t hash_sample(const struct pyro_profile *profile, const struct sample *sample,
                            const uint64_t *strings, const uint64_t *locations)
{
    size_t depth, label_count;
    const uint32_t *stack = profile_stack(profile, sample->stack, &depth);
    const struct label *labels = profile_labels(profile, sample->labels, &label_count);
    uint64_t hash = 0;
    for (size_t i = 0; i < label_count; i++) // a sum, as their order follows the string ids
        if (labels[i].text)
            hash += mix(strings[labels[i].key], strings[labels[i].text]);
    for (size_t i = 0; i < depth; i++)
        hash = mix(hash, locations[stack[i]]);
    return hash;
}

static struct pyro_error *hash_samples(const struct pyro_profile *profile, struct hashes *out)
{
    AUTO_FREE uint64_t *strings = calloc(intern_count(&profile->strings), sizeof(uint64_t));
    out->of_locations = calloc(intern_count(&profile->locations), sizeof(uint64_t));
    out->of_samples = calloc(profile_sample_count(profile) + 1, sizeof(uint64_t));
    if (!strings || !out->of_locations || !out->of_samples)
        return error_no_memory();
    for (uint32_t id = 0; id < intern_count(&profile->strings); id++)
        strings[id] = hash_string(profile, id);
    for (uint32_t id = 0; id < intern_count(&profile->locations); id++)
        out->of_locations[id] = hash_location(profile, profile_location(profile, id), strings);
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        out->of_samples[i] =
            hash_sample(profile, profile_sample(profile, i), strings, out->of_locations);
    return NULL;
}

static struct pyro_error *remember(struct cumulative *into, const struct pyro_profile *profile,
                                   const column_list *columns, const uint64_t *keys)
{
    into->has_baseline = true;
    vec_each (column, columns)
        into->types = mix(into->types, hash_string(profile, profile->types.items[*column].type));
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        size_t known = into->rows.len;
        struct map_entry *row = map_put(&into->rows, keys[i]);
        if (!row || !vec_resize(&into->values, into->rows.len * columns->len))
            return error_no_memory();
        if (into->rows.len > known)
            row->number = known * columns->len;
        int64_t *sums = into->values.items + row->number;
        for (size_t c = 0; c < columns->len; c++)
            sums[c] =
                add_saturating(sums[c], MAX(profile_values(profile, i)[columns->items[c]], 0));
    }
    return NULL;
}

static int64_t total_of(const struct cumulative *counters, size_t column, size_t width)
{
    int64_t total = 0;
    for (size_t at = column; at < counters->values.len; at += width)
        total = add_saturating(total, counters->values.items[at]);
    return total;
}

// Every total must agree: a restart that is missed loses one period, but one that is imagined
// counts the whole life of the process again.
static bool has_restarted(const struct cumulative *last, const struct cumulative *now, size_t width)
{
    for (size_t column = 0; column < width; column++) {
        int64_t before = total_of(last, column, width);
        if (before && total_of(now, column, width) >= before)
            return false;
    }
    return true;
}

// Uses up the values in `last`, since several samples may share a row.
static void subtract(struct cumulative *last, struct pyro_profile *profile,
                     const column_list *columns, const uint64_t *keys)
{
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        const struct map_entry *row = map_find(&last->rows, keys[i]);
        for (size_t c = 0; row && c < columns->len; c++) {
            int64_t *value = &profile_values(profile, i)[columns->items[c]];
            int64_t *before = &last->values.items[row->number + c];
            int64_t counted = MIN(MAX(*value, 0), *before);
            *value -= counted;
            *before -= counted;
        }
    }
}

static void clear(struct pyro_profile *profile, const column_list *columns)
{
    for (uint32_t i = 0; i < profile_sample_count(profile); i++)
        vec_each (column, columns)
            profile_values(profile, i)[*column] = 0;
}

bool cumulative_by_default(const char *sample_type)
{
    return !strcmp(sample_type, "alloc_objects") || !strcmp(sample_type, "alloc_space") ||
           !strcmp(sample_type, "contentions") || !strcmp(sample_type, "delay");
}

struct pyro_error *cumulative_advance(struct cumulative *last, struct pyro_profile *profile,
                                      const bool *is_cumulative)
{
    AUTO(vec_deinit) column_list columns = {0};
    for (size_t i = 0; i < profile->types.len; i++) {
        const char *type = profile_string(profile, profile->types.items[i].type);
        if ((is_cumulative ? is_cumulative[i] : cumulative_by_default(type)) &&
            !vec_push(&columns, i))
            return error_no_memory();
    }
    if (!columns.len)
        return NULL;

    AUTO(hashes_deinit) struct hashes hashes = {0};
    TRY(hash_samples(profile, &hashes));
    AUTO(cumulative_deinit) struct cumulative now = {.detects_restarts = last->detects_restarts};
    TRY(remember(&now, profile, &columns, hashes.of_samples));
    if (!last->has_baseline || last->types != now.types)
        clear(profile, &columns);
    else if (!last->detects_restarts || !has_restarted(last, &now, columns.len))
        subtract(last, profile, &columns, hashes.of_samples);

    struct cumulative former = *last;
    *last = now;
    now = former;
    return NULL;
}

void cumulative_deinit(struct cumulative *last)
{
    map_deinit(&last->rows);
    vec_deinit(&last->values);
    last->has_baseline = false;
}
