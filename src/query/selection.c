#include "query/selection.h"

#include "query/ids.h"
#include "query/scan.h"

struct collector {
    struct selection *selection;
    struct meter *meter;
};

static struct pyro_error *count_memory(const struct collector *collector)
{
    const struct selection *selection = collector->selection;
    return meter_set(collector->meter, METER_PROFILES,
                     (selection->profiles.cap + selection->rollups.cap) * sizeof(struct chosen) +
                         selection->groups.packed.key_bytes + selection->series.packed.key_bytes);
}

static struct pyro_error *enter_series(void *context, struct series_labels labels,
                                       struct series_tag *tag)
{
    struct collector *collector = context;
    TRY(label_groups_add(&collector->selection->groups, labels, &tag->group));
    TRY(label_groups_add(&collector->selection->series, labels, &tag->series));
    return count_memory(collector);
}

static struct pyro_error *collect_profile(void *context, const struct stored_profile *profile,
                                          struct series_tag tag)
{
    struct collector *collector = context;
    struct selection *selection = collector->selection;
    if (!selection_allows_id(selection, profile))
        return NULL;
    __auto_type list = profile->kind >= STORED_ROLLUP ? &selection->rollups : &selection->profiles;
    bool grows = list->len == list->cap;
    if (!vec_push(list, (struct chosen){*profile, tag.group, tag.series, 1}))
        return error_no_memory();
    return grows ? count_memory(collector) : NULL;
}

struct pyro_error *selection_read(struct selection *selection, struct store *store,
                                  const struct query *query, struct meter *meter)
{
    TRY(query_check(query, true));
    TRY(profile_ids_parse(query->filter.profile_ids, &selection->ids));
    struct collector collector = {selection, meter};
    struct visitor visitor = {
        enter_series,          collect_profile,           &collector, .view = &selection->view,
        selection->rollup_use, selection->rollups_from_ms};
    return query_scan(store, query, &visitor);
}

void selection_deinit(struct selection *selection)
{
    label_groups_deinit(&selection->groups);
    label_groups_deinit(&selection->series);
    store_view_deinit(&selection->view);
    vec_deinit(&selection->profiles);
    vec_deinit(&selection->rollups);
    intern_deinit(&selection->ids);
}

bool selection_allows_id(const struct selection *selection, const struct stored_profile *profile)
{
    if (!intern_count(&selection->ids))
        return true;
    struct profile_id id = profile_id_of(profile);
    return intern_find(&selection->ids, id.bytes, sizeof id.bytes) != INTERN_NONE;
}

static int compare_places(const void *left, const void *right)
{
    const struct chosen *a = left, *b = right;
    return COMPARE(a->profile.bundle, b->profile.bundle)
               ?: COMPARE(a->group, b->group)
               ?: COMPARE(a->profile.at, b->profile.at);
}

void selection_sort_for_reading(struct selection *selection)
{
    vec_sort(&selection->profiles, compare_places);
}

int compare_uploads(const struct chosen *a, const struct chosen *b)
{
    return COMPARE(a->group, b->group)
               ?: COMPARE(a->profile.time_ms, b->profile.time_ms)
               ?: COMPARE(a->profile.source, b->profile.source);
}

static int compare_times(const void *left, const void *right)
{
    return compare_uploads(left, right);
}

void selection_sort_by_time(struct selection *selection)
{
    vec_sort(&selection->profiles, compare_times);
}
