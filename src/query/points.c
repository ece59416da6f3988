#include "query/points.h"

enum {
    MOST_POINTS = 2000000,
    BYTES_PER_POINT = 256 // here, in the result, in the message and as JSON
};

void points_deinit(struct points *points)
{
    vec_each (map, &points->of_groups)
        map_deinit(map);
    vec_deinit(&points->of_groups);
    vec_deinit(&points->all);
}

// Differences of times are taken as unsigned, where they cannot overflow.
struct pyro_error *query_of_points(const struct query *query, int64_t step_ms, struct query *out)
{
    if (step_ms < 1)
        return error_new(PYRO_ERROR_INVALID, "the step must be at least 1 ms");
    uint64_t length = (uint64_t)query->end_ms - (uint64_t)query->start_ms;
    *out = *query;
    out->end_ms -= (int64_t)(length % (uint64_t)step_ms);
    out->start_ms = add_saturating(query->start_ms, 1 - step_ms);
    return NULL;
}

int64_t points_time_of(const struct points *points, int64_t time_ms)
{
    if (time_ms <= points->start_ms)
        return points->start_ms;
    uint64_t start = (uint64_t)points->start_ms, step = (uint64_t)points->step_ms;
    return (int64_t)(start + (((uint64_t)time_ms - start - 1) / step + 1) * step);
}

static struct pyro_error *add_point(struct points *points, uint32_t group, int64_t time_ms)
{
    if (points->all.len == MOST_POINTS)
        return error_new(PYRO_ERROR_LIMIT,
                         "the answer has more than %d points; use a longer step or fewer groups",
                         MOST_POINTS);
    if (!vec_push(&points->all, (struct grouped_point){{time_ms}, group}))
        return error_no_memory();
    return meter_set(points->meter, METER_ANSWER, points->all.len * BYTES_PER_POINT);
}

struct pyro_error *points_at(struct points *points, uint32_t group, int64_t time_ms,
                             struct timeline_point **out)
{
    // A series' profiles come in order, so most fall where the last one did.
    if (points->last) {
        struct grouped_point *last = &points->all.items[points->last - 1];
        *out = &last->point;
        if (last->group == group && time_ms <= last->point.time_ms &&
            (uint64_t)last->point.time_ms - (uint64_t)time_ms < (uint64_t)points->step_ms)
            return NULL;
    }
    time_ms = points_time_of(points, time_ms);
    if (group >= points->of_groups.len && !vec_resize(&points->of_groups, (size_t)group + 1))
        return error_no_memory();
    struct map_entry *entry = map_put(&points->of_groups.items[group], (uint64_t)time_ms);
    if (!entry)
        return error_no_memory();
    if (!entry->number) {
        TRY(add_point(points, group, time_ms));
        entry->number = points->all.len;
    }
    points->last = entry->number;
    *out = &points->all.items[entry->number - 1].point;
    return NULL;
}

static int compare_points(const void *left, const void *right)
{
    const struct grouped_point *a = left, *b = right;
    return COMPARE(a->group, b->group) ?: COMPARE(a->point.time_ms, b->point.time_ms);
}

static int compare_timelines(const void *left, const void *right)
{
    const struct timeline *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: series_labels_compare(a->labels, b->labels);
}

struct pyro_error *points_finish(struct points *points, const struct label_groups *groups,
                                 struct arena *arena, struct timeline_list *out)
{
    vec_sort(&points->all, compare_points);
    struct timeline_point *copies = arena_array(arena, struct timeline_point, points->all.len);
    *out = (struct timeline_list){arena_array(arena, struct timeline, points->of_groups.len)};
    if (!copies || !out->items)
        return error_no_memory();
    const struct grouped_point *all = points->all.items;
    for (size_t i = 0; i < points->all.len; i++) {
        if (!i || all[i].group != all[i - 1].group) {
            out->items[out->len].points = &copies[i];
            TRY(label_groups_copy(groups, all[i].group, arena, &out->items[out->len++].labels));
        }
        struct timeline *timeline = &out->items[out->len - 1];
        timeline->points[timeline->point_count++] = all[i].point;
        int64_t profiles = points->ranks_by_means ? MAX(all[i].point.profile_count, 1) : 1;
        timeline->total = add_saturating(timeline->total, all[i].point.value / profiles);
    }
    qsort(out->items, out->len, sizeof *out->items, compare_timelines);
    return NULL;
}
