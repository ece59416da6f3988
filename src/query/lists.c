// The queries that say what there is: types, labels, series and the span of time.
#include <string.h>

#include "query/label_groups.h"
#include "query/meter.h"
#include "query/scan.h"

struct string_collector {
    const char *label; // whose values to collect; NULL for the labels' names
    struct meter meter;
    struct intern found;
};

static void string_collector_deinit(struct string_collector *collector)
{
    intern_deinit(&collector->found);
}

static struct pyro_error *collect_strings(void *context, struct series_labels labels,
                                          struct series_tag *tag)
{
    (void)tag;
    struct string_collector *collector = context;
    for (size_t i = 0; i < labels.len; i++) {
        const struct series_label *label = &labels.items[i];
        if (collector->label ? strcmp(label->name, collector->label) != 0
                             : !strcmp(label->name, LABEL_BUILD_ID))
            continue;
        const char *text = collector->label ? label->value : label->name;
        if (intern_add(&collector->found, text, strlen(text)) == INTERN_NONE)
            return error_no_memory();
    }
    return meter_set(&collector->meter, METER_ANSWER, answer_bytes_of(&collector->found));
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct pyro_error *list_strings(struct store *store, const struct query *query,
                                       const char *label, struct arena *arena,
                                       struct string_list *out)
{
    AUTO(string_collector_deinit) struct string_collector collector = {label, {&query->limits}};
    TRY(query_scan(store, query,
                   &(struct visitor){.on_series = collect_strings, .context = &collector}));
    uint32_t count = intern_count(&collector.found);
    const char **items = arena_array(arena, const char *, count);
    if (!items)
        return error_no_memory();
    for (uint32_t id = 0; id < count; id++) {
        items[id] = arena_strdup(arena, intern_data(&collector.found, id));
        if (!items[id])
            return error_no_memory();
    }
    qsort(items, count, sizeof *items, compare_strings);
    *out = (struct string_list){items, count};
    return NULL;
}

struct pyro_error *query_profile_types(struct store *store, const struct query *query,
                                       struct arena *arena, struct string_list *out)
{
    return list_strings(store, query, LABEL_PROFILE_TYPE, arena, out);
}

struct pyro_error *query_label_names(struct store *store, const struct query *query,
                                     struct arena *arena, struct string_list *out)
{
    return list_strings(store, query, NULL, arena, out);
}

struct pyro_error *query_label_values(struct store *store, const struct query *query,
                                      const char *name, struct arena *arena,
                                      struct string_list *out)
{
    if (!name || !*name)
        return error_new(PYRO_ERROR_INVALID,
                         "the name of the label whose values to list is missing");
    return list_strings(store, query, name, arena, out);
}

struct series_collector {
    struct label_groups *groups;
    struct meter meter;
};

static struct pyro_error *collect_series(void *context, struct series_labels labels,
                                         struct series_tag *tag)
{
    (void)tag;
    struct series_collector *collector = context;
    uint32_t id;
    TRY(label_groups_add(collector->groups, labels, &id));
    return meter_set(&collector->meter, METER_ANSWER, answer_bytes_of(&collector->groups->packed));
}

static int compare_series(const void *left, const void *right)
{
    return series_labels_compare(*(const struct series_labels *)left,
                                 *(const struct series_labels *)right);
}

struct pyro_error *query_series(struct store *store, const struct query *query,
                                const char *const *names, size_t name_count, struct arena *arena,
                                struct series_list *out)
{
    AUTO(label_groups_deinit) struct label_groups groups = {names, name_count, !name_count};
    struct series_collector collector = {&groups, {&query->limits}};
    TRY(query_scan(store, query,
                   &(struct visitor){.on_series = collect_series, .context = &collector}));
    uint32_t count = intern_count(&groups.packed);
    struct series_labels *items = arena_array(arena, struct series_labels, count);
    if (!items)
        return error_no_memory();
    for (uint32_t id = 0; id < count; id++)
        TRY(label_groups_copy(&groups, id, arena, &items[id]));
    qsort(items, count, sizeof *items, compare_series);
    *out = (struct series_list){items, count};
    return NULL;
}

struct pyro_error *query_profile_stats(struct store *store, const char *tenant,
                                       struct profile_stats *out)
{
    struct catalog_times times;
    TRY(store_times(store, tenant, &times));
    *out = (struct profile_stats){times.found, times.oldest_ms, times.newest_ms};
    return NULL;
}
