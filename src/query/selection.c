#include "query/selection.h"

#include "query/ids.h"
#include "query/scan.h"

struct collector {
    struct selection *selection;
    struct meter *meter;
    struct chosen next; // with the ids of the series in hand
};

static struct pyro_error *enter_series(void *context, struct series_labels labels)
{
    struct collector *collector = context;
    TRY(label_groups_add(&collector->selection->groups, labels, &collector->next.group));
    return label_groups_add(&collector->selection->series, labels, &collector->next.series);
}

static struct pyro_error *collect_profile(void *context, const struct catalog_profile *profile)
{
    struct collector *collector = context;
    struct selection *selection = collector->selection;
    if (!selection_allows_id(selection, profile))
        return NULL;
    collector->next.profile = *profile;
    if (!vec_push(&selection->profiles, collector->next))
        return error_no_memory();
    return meter_set(collector->meter, METER_PROFILES,
                     selection->profiles.cap * sizeof(struct chosen) +
                         selection->groups.packed.key_bytes + selection->series.packed.key_bytes);
}

struct pyro_error *selection_read(struct selection *selection, struct store *store,
                                  const struct query *query, struct meter *meter)
{
    TRY(query_check(query, true));
    TRY(profile_ids_parse(query->filter.profile_ids, &selection->ids));
    struct collector collector = {selection, meter};
    return query_scan(store, query, &(struct visitor){enter_series, collect_profile, &collector});
}

void selection_deinit(struct selection *selection)
{
    label_groups_deinit(&selection->groups);
    label_groups_deinit(&selection->series);
    vec_deinit(&selection->profiles);
    intern_deinit(&selection->ids);
}

bool selection_allows_id(const struct selection *selection, const struct catalog_profile *profile)
{
    if (!intern_count(&selection->ids))
        return true;
    struct profile_id id = profile_id_of(profile);
    return intern_find(&selection->ids, id.bytes, sizeof id.bytes) != INTERN_NONE;
}

static int compare_places(const void *left, const void *right)
{
    const struct chosen *a = left, *b = right;
    return COMPARE(a->profile.dictionary, b->profile.dictionary)
               ?: COMPARE(a->group, b->group)
               ?: COMPARE(a->profile.place.segment, b->profile.place.segment)
               ?: COMPARE(a->profile.place.offset, b->profile.place.offset);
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
