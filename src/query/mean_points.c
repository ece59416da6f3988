// Sweeps over the instants at which a group's sum changes, and integrates it between them.
#include "query/mean_points.h"

struct change {
    int64_t time_ms, value;
    int reporting; // 1 where the group's sources start to report, and -1 where they stop
};

typedef VEC(struct change) change_list;

struct sweep {
    struct points *points;
    uint32_t group;

    // Of the point in hand.
    int64_t point_ms, reported_ms;
    __int128 area;
};

static bool push_stretch(change_list *changes, struct stretch stretch, int64_t value, int reporting)
{
    return vec_push(changes, (struct change){stretch.from_ms, value, reporting}) &&
           vec_push(changes, (struct change){stretch.until_ms, -value, -reporting});
}

static int compare_changes(const void *left, const void *right)
{
    return COMPARE(((const struct change *)left)->time_ms, ((const struct change *)right)->time_ms);
}

static struct pyro_error *list_changes(const struct coverage *coverage,
                                       const struct chosen *profiles, size_t count,
                                       change_list *out)
{
    AUTO(vec_deinit) stretch_list reported = {0};
    TRY(coverage_of_sources(coverage, profiles, count, &reported));
    vec_each (stretch, &reported)
        if (!push_stretch(out, *stretch, 0, 1))
            return error_no_memory();
    for (const struct chosen *chosen = profiles; chosen < profiles + count; chosen++)
        if (!push_stretch(out, coverage_of(coverage, &chosen->profile),
                          chosen->profile.total / chosen->profile.count, 0))
            return error_no_memory();
    vec_sort(out, compare_changes);
    return NULL;
}

static struct pyro_error *finish_point(struct sweep *sweep)
{
    if (!sweep->reported_ms)
        return NULL;
    struct timeline_point *point;
    TRY(points_at(sweep->points, sweep->group, sweep->point_ms, &point));
    __int128 mean = (sweep->area + sweep->reported_ms / 2) / sweep->reported_ms;
    point->value = mean < INT64_MAX ? (int64_t)mean : INT64_MAX;
    sweep->area = sweep->reported_ms = 0;
    return NULL;
}

static struct pyro_error *integrate(struct sweep *sweep, struct stretch stretch, __int128 sum)
{
    while (stretch.from_ms < stretch.until_ms) {
        int64_t point_ms = points_time_of(sweep->points, stretch.from_ms);
        if (point_ms != sweep->point_ms)
            TRY(finish_point(sweep));
        sweep->point_ms = point_ms;
        int64_t length = MIN(stretch.until_ms - 1, point_ms) - stretch.from_ms + 1;
        sweep->area += sum * length;
        sweep->reported_ms += length;
        stretch.from_ms += length;
    }
    return NULL;
}

static struct pyro_error *add_group(struct points *points, const struct coverage *coverage,
                                    const struct chosen *profiles, size_t count)
{
    TRY(meter_set(points->meter, METER_KEPT, 4 * count * sizeof(struct change)));
    AUTO(vec_deinit) change_list changes = {0};
    TRY(list_changes(coverage, profiles, count, &changes));
    struct sweep sweep = {points, profiles->group};
    __int128 sum = 0;
    int reporting = 0;
    for (size_t i = 0; i + 1 < changes.len; i++) {
        const struct change *change = &changes.items[i];
        sum += change->value;
        reporting += change->reporting;
        if (reporting)
            TRY(integrate(&sweep, (struct stretch){change->time_ms, change[1].time_ms}, sum));
    }
    return finish_point(&sweep);
}

struct pyro_error *add_mean_points(struct points *points, const struct selection *selection,
                                   const struct coverage *coverage)
{
    const struct chosen *all = selection->profiles.items;
    for (size_t first = 0, end = 0; first < selection->profiles.len; first = end) {
        while (end < selection->profiles.len && all[end].group == all[first].group)
            end++;
        TRY(add_group(points, coverage, all + first, end - first));
    }
    return NULL;
}
