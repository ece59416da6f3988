#include "store/split.h"

#include <ctype.h>
#include <string.h>

#include "store/groups.h"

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
    struct groups groups;
    struct label_set *sets; // by the profile's ids

    // Sets often differ only in their spans or numbers, and then have the same run of label_ids.
    struct intern runs;
    VEC(uint32_t) group_of_run;
    VEC(struct label_ids) run;
    label_list labels;
};

static void splitter_deinit(struct splitter *splitter)
{
    groups_deinit(&splitter->groups);
    free(splitter->sets);
    intern_deinit(&splitter->runs);
    vec_deinit(&splitter->group_of_run);
    vec_deinit(&splitter->run);
    vec_deinit(&splitter->labels);
}

static struct pyro_error *too_much(size_t limit, const char *what)
{
    return error_new(PYRO_ERROR_LIMIT, "the request has more than %zu %s; send less at a time",
                     limit, what);
}

static struct pyro_error *spend(size_t *used, size_t amount, size_t limit, const char *what)
{
    *used += amount;
    return *used <= limit ? NULL : too_much(limit, what);
}

// Leaves `out` alone unless the text is exactly `size` bytes in hex.
static void read_hex_id(const char *text, uint8_t *out, size_t size)
{
    if (strnlen(text, 2 * size + 1) != 2 * size || text[strspn(text, "0123456789abcdefABCDEF")])
        return;
    for (size_t i = 0; i < 2 * size; i++) {
        int digit = text[i] <= '9' ? text[i] - '0' : tolower(text[i]) - 'a' + 10;
        out[i / 2] = (uint8_t)(out[i / 2] << 4 | digit);
    }
}

static struct pyro_error *find_group(struct splitter *splitter, uint32_t *group)
{
    uint32_t id = intern_add(&splitter->runs, splitter->run.items,
                             splitter->run.len * sizeof *splitter->run.items);
    if (id < splitter->group_of_run.len) {
        *group = splitter->group_of_run.items[id];
        return NULL;
    }
    if (id == INTERN_NONE || !vec_resize(&splitter->labels, splitter->run.len))
        return error_no_memory();
    for (size_t i = 0; i < splitter->run.len; i++)
        splitter->labels.items[i] =
            (struct series_label){profile_string(splitter->profile, splitter->run.items[i].key),
                                  profile_string(splitter->profile, splitter->run.items[i].text)};
    TRY(groups_find(&splitter->groups, &splitter->labels, group));
    return vec_push(&splitter->group_of_run, *group) ? NULL : error_no_memory();
}

static struct pyro_error *read_label_set(struct splitter *splitter, uint32_t id)
{
    const struct pyro_profile *profile = splitter->profile;
    struct label_set *set = &splitter->sets[id];
    size_t count;
    const struct label *labels = profile_labels(profile, id, &count);
    splitter->run.len = 0;
    for (const struct label *label = labels; label < labels + count; label++) {
        const char *name = profile_string(profile, label->key);
        const char *text = profile_string(profile, label->text);
        if (!strcmp(name, "span_id") || !strcmp(name, "profile_id"))
            read_hex_id(text, set->ids.span, sizeof set->ids.span);
        else if (!strcmp(name, "trace_id"))
            read_hex_id(text, set->ids.trace, sizeof set->ids.trace);
        else if (*text && !vec_push(&splitter->run, (struct label_ids){label->key, label->text}))
            return error_no_memory();
    }
    set->is_read = true;
    return find_group(splitter, &set->group);
}

static struct pyro_error *use_stack(struct splitter *splitter, uint32_t stack)
{
    struct split *split = splitter->split;
    size_t depth, frames = 0, max_depth = split->options->max_stack_depth;
    const uint32_t *locations = profile_stack(splitter->profile, stack, &depth);
    if (depth > max_depth)
        remark(
            &split->remarks, STORE_STACK_CUT,
            "a stack of %zu frames kept the %zu at its leaf end; raise --max-stack-depth to keep "
            "more",
            depth, max_depth);
    for (size_t i = 0; i < MIN(depth, max_depth); i++)
        frames += profile_line_count(splitter->profile, locations[i]) ?: 1;
    split->stack_is_used[stack] = true;
    return spend(&split->usage->frames, frames, LIMIT_BATCH_FRAMES, "frames");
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

static struct pyro_error *pick_samples(struct splitter *splitter)
{
    const struct pyro_profile *profile = splitter->profile;
    struct split *split = splitter->split;
    for (uint32_t i = 0; i < profile_sample_count(profile); i++) {
        if (!is_kept(profile_values(profile, i), profile->types.len))
            continue;
        uint32_t stack = profile_sample(profile, i)->stack;
        if (!split->stack_is_used[stack])
            TRY(use_stack(splitter, stack));
        if (!vec_push(&split->samples, (struct split_sample){i}))
            return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *group_samples(struct splitter *splitter)
{
    vec_each (sample, &splitter->split->samples) {
        uint32_t id = profile_sample(splitter->profile, sample->index)->labels;
        if (!splitter->sets[id].is_read)
            TRY(read_label_set(splitter, id));
        sample->group = splitter->sets[id].group;
        sample->ids = splitter->sets[id].ids;
    }
    return groups_finish(&splitter->groups);
}

static struct pyro_error *give_series_their_samples(struct split *split, size_t group_count)
{
    AUTO_FREE size_t *starts = calloc(group_count + 1, sizeof *starts);
    if (!starts)
        return error_no_memory();
    vec_each (sample, &split->samples)
        starts[sample->group + 1]++;
    for (size_t group = 0; group < group_count; group++)
        starts[group + 1] += starts[group];
    vec_each (series, &split->series) {
        series->first_sample = starts[series->group];
        series->sample_count = starts[series->group + 1] - series->first_sample;
    }
    if (group_count == 1 || !split->samples.len)
        return NULL;
    struct split_sample *sorted = malloc(split->samples.len * sizeof *sorted);
    if (!sorted)
        return error_no_memory();
    vec_each (sample, &split->samples)
        sorted[starts[sample->group]++] = *sample;
    free(split->samples.items);
    split->samples.items = sorted;
    split->samples.cap = split->samples.len;
    return NULL;
}

static struct pyro_error *check_usage(struct batch_usage *usage, const struct pyro_profile *profile)
{
    if (usage->series >= LIMIT_BATCH_SERIES)
        return too_much(LIMIT_BATCH_SERIES, "series");
    if (usage->label_bytes > LIMIT_BATCH_LABEL_BYTES)
        return too_much(LIMIT_BATCH_LABEL_BYTES, "bytes of labels");
    return spend(&usage->values, profile->values.len, LIMIT_BATCH_VALUES, "sample values");
}

struct pyro_error *split_upload(struct split *split, const struct store_upload *upload)
{
    const struct pyro_profile *profile = upload->profile;
    TRY(profile_error(profile));
    struct label_rules rules = {split->options->max_labels, &split->scratch, &split->remarks};
    TRY(labels_of_upload(&rules, upload->labels, &split->labels));
    TRY(labels_add_build_id(profile, &split->labels));
    split->sender.service = series_labels_get(label_list_view(&split->labels), LABEL_SERVICE);
    TRY(check_usage(split->usage, profile));

    AUTO(splitter_deinit) struct splitter splitter = {split, profile};
    splitter.sets = calloc(intern_count(&profile->label_sets), sizeof *splitter.sets);
    split->stack_is_used = calloc(intern_count(&profile->stacks), sizeof(bool));
    if (!splitter.sets || !split->stack_is_used)
        return error_no_memory();
    TRY(pick_samples(&splitter));

    // Last, so that a profile which is refused for another reason takes up no active series.
    TRY(groups_init(&splitter.groups, split, &rules, profile));
    TRY(group_samples(&splitter));
    return give_series_their_samples(split, splitter.groups.destinations.len);
}

void split_deinit(struct split *split)
{
    vec_deinit(&split->labels);
    vec_deinit(&split->samples);
    vec_deinit(&split->series);
    free(split->stack_is_used);
    arena_deinit(&split->scratch);
}
