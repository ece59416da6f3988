#include "store/groups.h"

#include <string.h>

#include "base/hash.h"

// A sum, so that a series has one hash whether the upload or its samples bring a label.
static uint64_t hash_labels(struct series_labels labels)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < labels.len; i++)
        hash += hash_pair(labels.items[i].name, labels.items[i].value);
    return hash;
}

// Returns about how many bytes they take once they are cut.
static size_t bytes_of(struct series_labels labels)
{
    size_t bytes = 0;
    for (size_t i = 0; i < labels.len; i++)
        bytes += strnlen(labels.items[i].name, LIMIT_LABEL_NAME_BYTES) +
                 strnlen(labels.items[i].value, LIMIT_LABEL_VALUE_BYTES);
    return bytes;
}

// Some profilers list every type that they know. But that nothing is in use counts in an average.
static bool makes_series(const struct split *split, const struct pyro_profile *profile,
                         size_t column)
{
    vec_each (sample, &split->samples)
        if (profile_values(profile, sample->index)[column])
            return true;
    return profile_type_is_in_use(profile_string(profile, profile->types.items[column].type));
}

static struct pyro_error *read_types(struct groups *groups, const struct pyro_profile *profile)
{
    if (profile->types.len > LIMIT_SAMPLE_TYPES)
        return error_new(PYRO_ERROR_LIMIT, "the profile has %zu sample types; the limit is %d",
                         profile->types.len, LIMIT_SAMPLE_TYPES);
    const struct split *split = groups->split;
    for (size_t i = 0; i < profile->types.len; i++) {
        if (!makes_series(split, profile, i))
            continue;
        const struct value_type *column = &profile->types.items[i];
        groups->columns[groups->type_count] = i;
        struct profile_type type = {
            .name = series_labels_get(label_list_view(&split->labels), LABEL_NAME),
            .sample_type = profile_string(profile, column->type),
            .sample_unit = profile_string(profile, column->unit),
            .period_type = profile_string(profile, profile->period_type.type),
            .period_unit = profile_string(profile, profile->period_type.unit),
        };
        TRY(labels_of_type(&groups->rules, type, split->sender.service,
                           &groups->of_types[groups->type_count++]));
    }
    return NULL;
}

struct pyro_error *groups_init(struct groups *groups, struct split *split,
                               const struct label_rules *rules, const struct pyro_profile *profile)
{
    groups->split = split;
    groups->rules = *rules;
    TRY(read_types(groups, profile));
    vec_each (label, &split->labels)
        if (!vec_push(&groups->of_upload, *label))
            return error_no_memory();
    active_series_cap(split->active, &split->sender, &groups->of_upload, &split->remarks);

    uint64_t hash = hash_labels(label_list_view(&groups->of_upload));
    for (size_t i = 0; i < groups->type_count; i++)
        groups->plain_hashes[i] = hash + hash_labels(groups->of_types[i]);
    return intern_add(&groups->known, "", 0) == GROUP_PLAIN &&
                   vec_push(&groups->destinations, GROUP_PLAIN)
               ? NULL
               : error_no_memory();
}

void groups_deinit(struct groups *groups)
{
    vec_deinit(&groups->of_upload);
    intern_deinit(&groups->known);
    vec_deinit(&groups->destinations);
    vec_deinit(&groups->of_series);
    buf_deinit(&groups->packed);
}

static struct pyro_error *pack(struct groups *groups, const label_list *labels)
{
    groups->packed.len = 0;
    labels_pack(label_list_view(labels), &groups->packed);
    return buf_error(&groups->packed);
}

static struct pyro_error *add_series(struct groups *groups, uint32_t group,
                                     struct series_labels of_sample)
{
    struct split *split = groups->split;
    for (size_t i = 0; i < groups->type_count; i++) {
        struct series_labels of_type = groups->of_types[i];
        TRY(labels_of_series(of_type, label_list_view(&groups->of_upload), of_sample,
                             &groups->of_series));
        TRY(pack(groups, &groups->of_series));
        struct split_series series = {
            .type = arena_strdup(split->arena, of_type.items[0].value),
            .labels = arena_copy(split->arena, groups->packed.data, groups->packed.len),
            .labels_len = groups->packed.len,
            .column = groups->columns[i],
            .group = group,
        };
        if (!series.type || !series.labels || !vec_push(&split->series, series))
            return error_no_memory();
        split->usage->series++;
        split->usage->label_bytes += series.labels_len;
    }
    return NULL;
}

static bool batch_has_room(struct groups *groups)
{
    struct split *split = groups->split;
    if (split->usage->series + groups->type_count <= LIMIT_BATCH_SERIES &&
        split->usage->label_bytes <= LIMIT_BATCH_LABEL_BYTES)
        return true;
    remark(&split->remarks, STORE_LABEL_CAPPED,
           "its samples' labels make over %d series or %d MiB, so some samples were stored without "
           "them; keep ids out of labels",
           LIMIT_BATCH_SERIES, LIMIT_BATCH_LABEL_BYTES >> 20);
    return false;
}

static bool tenant_has_room(struct groups *groups, struct series_labels of_sample)
{
    struct split *split = groups->split;
    uint64_t hash = hash_labels(of_sample), hashes[LIMIT_SAMPLE_TYPES];
    for (size_t i = 0; i < groups->type_count; i++)
        hashes[i] = groups->plain_hashes[i] + hash;
    if (active_series_admit(split->active, &split->sender, hashes, groups->type_count, false))
        return true;
    remark(&split->remarks, STORE_LABEL_CAPPED,
           "the tenant is at its limit of %zu active series, so some samples were stored without "
           "their labels; keep ids out of labels, or raise --max-series",
           split->active->max_series);
    return false;
}

static struct pyro_error *place(struct groups *groups, label_list *labels, uint32_t *group)
{
    struct split *split = groups->split;
    TRY(labels_of_sample(&groups->rules, label_list_view(&groups->of_upload), labels));
    active_series_cap(split->active, &split->sender, labels, &split->remarks);
    TRY(pack(groups, labels));
    uint32_t id = intern_add(&groups->known, buf_str(&groups->packed), groups->packed.len);
    if (id == INTERN_NONE)
        return error_no_memory();
    if (id == groups->destinations.len) {
        bool has_room = tenant_has_room(groups, label_list_view(labels));
        if (!vec_push(&groups->destinations, has_room ? id : GROUP_PLAIN))
            return error_no_memory();
        if (has_room)
            TRY(add_series(groups, id, label_list_view(labels)));
    }
    *group = groups->destinations.items[id];
    return NULL;
}

struct pyro_error *groups_find(struct groups *groups, label_list *labels, uint32_t *group)
{
    *group = GROUP_PLAIN;
    // Many labels can point at one long string, so even looking at them is paid for.
    groups->split->usage->label_bytes += bytes_of(label_list_view(labels));
    if (labels->len && batch_has_room(groups))
        TRY(place(groups, labels, group));
    groups->has_plain_samples |= *group == GROUP_PLAIN;
    return NULL;
}

struct pyro_error *groups_finish(struct groups *groups)
{
    if (!groups->has_plain_samples)
        return NULL;
    // A program that has series already must not lose them all to one new label.
    struct split *split = groups->split;
    bool has_series = split->series.len;
    if (!active_series_admit(split->active, &split->sender, groups->plain_hashes,
                             groups->type_count, has_series))
        return error_new(ERROR_EXHAUSTED,
                         "the profile starts a series, and the tenant is at its limit of %zu that "
                         "had uploads in the last %d minutes; send fewer distinct labels, or raise "
                         "--max-series",
                         split->active->max_series, ACTIVE_MINUTES);
    return add_series(groups, GROUP_PLAIN, (struct series_labels){0});
}
