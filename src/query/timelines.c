// Totals over time. They come from the catalog alone: no segment is read.
#include "base/map.h"
#include "query/label_groups.h"
#include "query/scan.h"

enum {
    MOST_POINTS = 2000000
};

// Differences of times are taken as unsigned, where they cannot overflow.
struct timeline_builder {
    int64_t start_ms;
    uint64_t step_ms;
    struct label_groups groups;
    VEC(struct map) sums; // for each group, from a point's time to its value
    uint32_t group;       // of the series in hand
    size_t point_count;
};

static void builder_deinit(struct timeline_builder *builder)
{
    label_groups_deinit(&builder->groups);
    vec_each (sums, &builder->sums)
        map_deinit(sums);
    vec_deinit(&builder->sums);
}

static struct pyro_error *choose_group(void *context, struct series_labels labels)
{
    struct timeline_builder *builder = context;
    TRY(label_groups_add(&builder->groups, labels, &builder->group));
    return vec_resize(&builder->sums, intern_count(&builder->groups.packed)) ? NULL
                                                                             : error_no_memory();
}

static struct pyro_error *add_to_point(void *context, const struct catalog_profile *profile)
{
    struct timeline_builder *builder = context;
    uint64_t start = (uint64_t)builder->start_ms, steps = 0;
    if (profile->time_ms > builder->start_ms)
        steps = ((uint64_t)profile->time_ms - start - 1) / builder->step_ms + 1;
    struct map *sums = &builder->sums.items[builder->group];
    size_t before = sums->len;
    struct map_entry *point = map_put(sums, start + steps * builder->step_ms);
    if (!point)
        return error_no_memory();
    point->number = (uint64_t)add_saturating((int64_t)point->number, profile->total);
    builder->point_count += sums->len - before;
    if (builder->point_count > MOST_POINTS)
        return error_new(PYRO_ERROR_LIMIT,
                         "the answer has more than %d points; use a longer step or fewer groups",
                         MOST_POINTS);
    return NULL;
}

static int compare_points(const void *left, const void *right)
{
    const struct timeline_point *a = left, *b = right;
    return COMPARE(a->time_ms, b->time_ms);
}

static struct pyro_error *finish_timeline(const struct timeline_builder *builder, uint32_t group,
                                          struct arena *arena, struct timeline *out)
{
    const struct map *sums = &builder->sums.items[group];
    out->points = arena_array(arena, struct timeline_point, sums->len);
    if (!out->points)
        return error_no_memory();
    map_each (entry, sums) {
        struct timeline_point point = {(int64_t)entry->key, (int64_t)entry->number};
        out->points[out->point_count++] = point;
        out->total = add_saturating(out->total, point.value);
    }
    qsort(out->points, out->point_count, sizeof *out->points, compare_points);
    return label_groups_copy(&builder->groups, group, arena, &out->labels);
}

static int compare_timelines(const void *left, const void *right)
{
    const struct timeline *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: series_labels_compare(a->labels, b->labels);
}

// Returns the query for the profiles that fall into some point.
static struct query span_of_points(struct query query, int64_t step_ms)
{
    uint64_t length = (uint64_t)query.end_ms - (uint64_t)query.start_ms;
    query.end_ms -= (int64_t)(length % (uint64_t)step_ms);
    query.start_ms = add_saturating(query.start_ms, 1 - step_ms);
    return query;
}

struct pyro_error *query_timelines(struct store *store, const struct query *query,
                                   const struct timeline_options *options, struct arena *arena,
                                   struct timeline_list *out)
{
    TRY(query_check(query, true));
    if (options->step_ms < 1)
        return error_new(PYRO_ERROR_INVALID, "the step must be at least 1 ms");
    AUTO(builder_deinit)
    struct timeline_builder builder = {
        .start_ms = query->start_ms,
        .step_ms = (uint64_t)options->step_ms,
        .groups = {options->group_by, options->group_by_count},
    };
    struct query span = span_of_points(*query, options->step_ms);
    TRY(query_scan(store, &span, &(struct visitor){choose_group, add_to_point, &builder}));

    size_t count = builder.sums.len;
    struct timeline *items = arena_array(arena, struct timeline, count);
    if (!items)
        return error_no_memory();
    for (uint32_t group = 0; group < count; group++)
        TRY(finish_timeline(&builder, group, arena, &items[group]));
    qsort(items, count, sizeof *items, compare_timelines);
    if (options->limit > 0)
        count = MIN(count, (uint64_t)options->limit);
    *out = (struct timeline_list){items, count};
    return NULL;
}
