#include "query/exemplars.h"

#include <string.h>

#include "query/ids.h"

struct upload_share upload_share_at(const struct selection *selection, size_t index)
{
    const struct chosen *first = &selection->profiles.items[index];
    struct upload_share share = {first};
    while (index + share.count < selection->profiles.len &&
           !compare_uploads(&first[share.count], first))
        share.total = add_saturating(share.total, first[share.count++].profile.total);
    return share;
}

// Leaves in `common` the labels that a series has too.
static struct pyro_error *intersect(const struct intern *series, uint32_t id,
                                    struct series_labels *common)
{
    AUTO(vec_deinit) label_list other = {0};
    TRY(labels_unpack(intern_data(series, id), intern_len(series, id), &other));
    struct series_label *items = (struct series_label *)common->items;
    size_t kept = 0;
    for (size_t i = 0; i < common->len; i++)
        if (!strcmp(series_labels_get(label_list_view(&other), items[i].name), items[i].value))
            items[kept++] = items[i];
    common->len = kept;
    return NULL;
}

static void drop_group_labels(const struct label_groups *groups, struct series_labels *labels)
{
    struct series_label *items = (struct series_label *)labels->items;
    size_t kept = 0;
    for (size_t i = 0; i < labels->len; i++)
        if (!label_groups_keeps(groups, items[i].name))
            items[kept++] = items[i];
    labels->len = kept;
}

struct pyro_error *exemplar_of(const struct selection *selection, struct upload_share share,
                               struct arena *arena, struct exemplar *out)
{
    const struct stored_profile *profile = &share.profiles->profile;
    *out = (struct exemplar){profile_id_text(profile_id_of(profile), arena), profile->time_ms,
                             share.total};
    TRY(label_groups_copy(&selection->series, share.profiles->series, arena, &out->labels));
    drop_group_labels(&selection->groups, &out->labels);
    for (size_t i = 1; i < share.count; i++)
        TRY(intersect(&selection->series.packed, share.profiles[i].series, &out->labels));
    return out->profile_id ? NULL : error_no_memory();
}

// Returns the largest share of the point that starts at *index, and moves past that point.
static struct upload_share largest_of_point(const struct points *points,
                                            const struct selection *selection, size_t *index)
{
    const struct chosen *all = selection->profiles.items, *first = &all[*index];
    int64_t point_ms = points_time_of(points, first->profile.time_ms);
    struct upload_share largest = {first};
    while (*index < selection->profiles.len && all[*index].group == first->group &&
           all[*index].profile.time_ms <= point_ms) {
        struct upload_share share = upload_share_at(selection, *index);
        if (share.total > largest.total)
            largest = share;
        *index += share.count;
    }
    return largest;
}

struct pyro_error *add_exemplars(struct points *points, const struct selection *selection,
                                 struct arena *arena)
{
    for (size_t index = 0, added = 0; index < selection->profiles.len;) {
        struct upload_share largest = largest_of_point(points, selection, &index);
        if (!largest.total)
            continue;
        TRY(meter_set(points->meter, METER_KEPT, ++added * BYTES_PER_EXEMPLAR));
        struct exemplar *exemplar = arena_array(arena, struct exemplar, 1);
        if (!exemplar)
            return error_no_memory();
        TRY(exemplar_of(selection, largest, arena, exemplar));
        struct timeline_point *point;
        TRY(points_at(points, largest.profiles->group, exemplar->time_ms, &point));
        point->exemplar = exemplar;
    }
    return NULL;
}
