#include "store/split.h"

#include <ctype.h>
#include <string.h>

#include "store/label_rules.h"
#include "store/limits.h"

/** A sample's text label, as the profile's string ids. */
struct label_ids {
    uint32_t key, text;
};

/** What one of the profile's label sets means for the samples that have it. */
struct label_set {
    bool is_read;
    uint32_t group;
    struct span_ids ids;
};

struct splitter {
    struct split *split;
    const struct pyro_profile *profile;
    struct batch_usage *usage;
    struct arena *arena;
    struct label_set *sets; // by the profile's ids
    struct intern groups;   // runs of label_ids
    VEC(struct label_ids) key;
    label_list of_samples, of_series;
    struct buf packed;
};

static void splitter_deinit(struct splitter *splitter)
{
    free(splitter->sets);
    intern_deinit(&splitter->groups);
    vec_deinit(&splitter->key);
    vec_deinit(&splitter->of_samples);
    vec_deinit(&splitter->of_series);
    buf_deinit(&splitter->packed);
}

static struct pyro_error *spend(size_t *used, size_t amount, size_t limit, const char *what)
{
    *used += amount;
    if (*used <= limit)
        return NULL;
    return error_new(PYRO_ERROR_LIMIT, "the request has more than %zu %s; send less at a time",
                     limit, what);
}

// Leaves `out` alone unless the text is exactly `size` bytes in hex.
static void read_hex_id(const char *text, uint8_t *out, size_t size)
{
    if (strspn(text, "0123456789abcdefABCDEF") != 2 * size || text[2 * size])
        return;
    for (size_t i = 0; i < 2 * size; i++) {
        int digit = text[i] <= '9' ? text[i] - '0' : tolower(text[i]) - 'a' + 10;
        out[i / 2] = (uint8_t)(out[i / 2] << 4 | digit);
    }
}

static struct pyro_error *read_label_set(struct splitter *splitter, uint32_t id)
{
    const struct pyro_profile *profile = splitter->profile;
    struct label_set *set = &splitter->sets[id];
    size_t count;
    const struct label *labels = profile_labels(profile, id, &count);
    splitter->key.len = 0;
    for (const struct label *label = labels; label < labels + count; label++) {
        const char *name = profile_string(profile, label->key);
        const char *text = profile_string(profile, label->text);
        if (!strcmp(name, "span_id") || !strcmp(name, "profile_id"))
            read_hex_id(text, set->ids.span, sizeof set->ids.span);
        else if (!strcmp(name, "trace_id"))
            read_hex_id(text, set->ids.trace, sizeof set->ids.trace);
        else if (*text && !vec_push(&splitter->key, (struct label_ids){label->key, label->text}))
            return error_no_memory();
    }
    set->is_read = true;
    set->group = intern_add(&splitter->groups, splitter->key.items,
                            splitter->key.len * sizeof *splitter->key.items);
    return set->group == INTERN_NONE ? error_no_memory() : NULL;
}

static struct pyro_error *use_stack(struct splitter *splitter, uint32_t stack)
{
    size_t depth, frames = 0;
    const uint32_t *locations = profile_stack(splitter->profile, stack, &depth);
    for (size_t i = 0; i < MIN(depth, LIMIT_STACK_DEPTH); i++) {
        uint32_t lines = profile_location(splitter->profile, locations[i])->line_count;
        frames += MAX(lines, 1);
    }
    splitter->split->stack_is_used[stack] = true;
    return spend(&splitter->usage->frames, frames, LIMIT_BATCH_FRAMES, "frames");
}

static bool is_kept(const int64_t *values, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (values[i] < 0)
            return false;
        any |= values[i] > 0;
    }
    return any;
}

static int compare_groups(const void *left, const void *right)
{
    const struct split_sample *a = left, *b = right;
    return COMPARE(a->group, b->group);
}

static struct pyro_error *group_samples(struct splitter *splitter)
{
    const struct pyro_profile *profile = splitter->profile;
    struct split *split = splitter->split;
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        if (!is_kept(profile_values(profile, i), profile->types.len))
            continue;
        const struct sample *sample = profile_sample(profile, i);
        const struct label_set *set = &splitter->sets[sample->labels];
        if (!set->is_read)
            TRY(read_label_set(splitter, sample->labels));
        if (!split->stack_is_used[sample->stack])
            TRY(use_stack(splitter, sample->stack));
        if (!vec_push(&split->samples, (struct split_sample){i, set->group, set->ids}))
            return error_no_memory();
    }
    if (intern_count(&splitter->groups) > 1)
        vec_sort(&split->samples, compare_groups);
    return NULL;
}

static struct pyro_error *read_group_labels(struct splitter *splitter, uint32_t group)
{
    const struct label_ids *ids = intern_data(&splitter->groups, group);
    size_t count = intern_len(&splitter->groups, group) / sizeof *ids;
    if (!vec_resize(&splitter->of_samples, count))
        return error_no_memory();
    for (size_t i = 0; i < count; i++)
        splitter->of_samples.items[i] =
            (struct series_label){profile_string(splitter->profile, ids[i].key),
                                  profile_string(splitter->profile, ids[i].text)};
    series_labels_sort(splitter->of_samples.items, count);
    return NULL;
}

// Completes `series`, whose column and samples are set, and adds it.
static struct pyro_error *add_series(struct splitter *splitter, struct split_series series)
{
    const struct pyro_profile *profile = splitter->profile;
    struct series_labels of_upload = label_list_view(&splitter->split->labels);
    struct profile_type type = {
        .name = series_labels_get(of_upload, LABEL_NAME),
        .sample_type = profile_string(profile, profile->types.items[series.column].type),
        .sample_unit = profile_string(profile, profile->types.items[series.column].unit),
        .period_type = profile_string(profile, profile->period_type.type),
        .period_unit = profile_string(profile, profile->period_type.unit),
    };
    AUTO(arena_deinit) struct arena scratch = {0};
    TRY(labels_of_series(of_upload, label_list_view(&splitter->of_samples), type, &scratch,
                         &splitter->of_series));
    struct series_labels labels = label_list_view(&splitter->of_series);
    struct buf *packed = &splitter->packed;
    packed->len = 0;
    labels_pack(labels, packed);
    TRY(buf_error(packed));
    TRY(spend(&splitter->usage->series, 1, LIMIT_BATCH_SERIES, "series"));
    TRY(spend(&splitter->usage->label_bytes, packed->len, LIMIT_BATCH_LABEL_BYTES,
              "bytes of labels"));
    series.type = arena_strdup(splitter->arena, series_labels_get(labels, LABEL_PROFILE_TYPE));
    series.labels = arena_copy(splitter->arena, packed->data, packed->len);
    series.labels_len = packed->len;
    return series.type && series.labels && vec_push(&splitter->split->series, series)
               ? NULL
               : error_no_memory();
}

static struct pyro_error *add_all_series(struct splitter *splitter)
{
    const struct split_sample *samples = splitter->split->samples.items;
    size_t count = splitter->split->samples.len, end = 0;
    for (uint32_t group = 0; group < intern_count(&splitter->groups); group++) {
        size_t first = end;
        while (end < count && samples[end].group == group)
            end++;
        TRY(read_group_labels(splitter, group));
        struct split_series series = {.first_sample = first, .sample_count = end - first};
        for (; series.column < splitter->profile->types.len; series.column++)
            TRY(add_series(splitter, series));
    }
    return NULL;
}

struct pyro_error *split_upload(struct split *split, const struct store_upload *upload,
                                struct batch_usage *usage, struct arena *arena)
{
    const struct pyro_profile *profile = upload->profile;
    TRY(profile_error(profile));
    TRY(labels_of_upload(upload->labels, &split->labels));
    if (profile->types.len > LIMIT_SAMPLE_TYPES)
        return error_new(PYRO_ERROR_LIMIT, "the profile has %zu sample types; the limit is %d",
                         profile->types.len, LIMIT_SAMPLE_TYPES);
    TRY(spend(&usage->values, profile->values.len, LIMIT_BATCH_VALUES, "sample values"));

    AUTO(splitter_deinit) struct splitter splitter = {split, profile, usage, arena};
    splitter.sets = calloc(intern_count(&profile->label_sets), sizeof *splitter.sets);
    split->stack_is_used = calloc(intern_count(&profile->stacks), sizeof(bool));
    if (!splitter.sets || !split->stack_is_used)
        return error_no_memory();
    TRY(group_samples(&splitter));
    return add_all_series(&splitter);
}

void split_deinit(struct split *split)
{
    vec_deinit(&split->labels);
    vec_deinit(&split->samples);
    vec_deinit(&split->series);
    free(split->stack_is_used);
}
