// Totals over time. Unless samples are filtered, no vector is read.
#include "query/exemplars.h"
#include "query/mean_points.h"
#include "query/sample_reader.h"
#include "query/scan.h"

struct timeline_builder {
    struct points points;
    struct selection selection;
    struct coverage coverage;
};

static void builder_deinit(struct timeline_builder *builder)
{
    points_deinit(&builder->points);
    selection_deinit(&builder->selection);
    coverage_deinit(&builder->coverage);
}

static struct pyro_error *choose_group(void *context, struct series_labels labels,
                                       struct series_tag *tag)
{
    struct timeline_builder *builder = context;
    struct label_groups *groups = &builder->selection.groups;
    TRY(label_groups_add(groups, labels, &tag->group));
    return meter_set(builder->points.meter, METER_PROFILES, answer_bytes_of(&groups->packed));
}

static struct pyro_error *add_to_point(void *context, const struct stored_profile *profile,
                                       struct series_tag tag)
{
    struct timeline_builder *builder = context;
    struct timeline_point *point;
    TRY(points_at(&builder->points, tag.group, profile->time_ms, &point));
    point->value = add_saturating(point->value, profile->total);
    point->profile_count += profile->count;
    return NULL;
}

// Plain sums need no list of the profiles, so they can cover any number.
static bool needs_selection(const struct query *query, const struct timeline_options *options)
{
    return options->with_exemplars || query_averages_over_time(query) || filters_samples(query) ||
           query->filter.profile_ids.len;
}

static struct pyro_error *add_selection(struct timeline_builder *builder, struct store *store,
                                        const struct query *query)
{
    struct selection *selection = &builder->selection;
    struct meter *meter = builder->points.meter;
    bool is_mean = query_averages_over_time(query);
    TRY(is_mean ? coverage_read(&builder->coverage, selection, store, query, meter)
                : selection_read(selection, store, query, meter));
    TRY(filter_totals(selection, query, meter));
    selection_sort_by_time(selection);
    if (is_mean)
        return add_mean_points(&builder->points, selection, &builder->coverage);
    vec_each (chosen, &selection->profiles)
        TRY(add_to_point(builder, &chosen->profile, (struct series_tag){true, chosen->group}));
    return NULL;
}

struct pyro_error *query_timelines(struct store *store, const struct query *query,
                                   const struct timeline_options *options, struct arena *arena,
                                   struct timeline_list *out)
{
    TRY(query_check(query, true));
    struct query span;
    TRY(query_of_points(query, options->step_ms, &span));
    struct meter meter = {&query->limits};
    AUTO(builder_deinit)
    struct timeline_builder builder = {
        .points = {query->start_ms, options->step_ms, &meter, options->divides_by_profiles},
        .selection.groups = {options->group_by, options->group_by_count},
        .selection.series.keeps_all = options->with_exemplars,
    };
    if (needs_selection(query, options))
        TRY(add_selection(&builder, store, &span));
    else
        TRY(query_scan(store, &span, &(struct visitor){choose_group, add_to_point, &builder}));
    if (options->with_exemplars)
        TRY(add_exemplars(&builder.points, &builder.selection, arena));
    TRY(points_finish(&builder.points, &builder.selection.groups, arena, out));
    if (options->limit > 0)
        out->len = MIN(out->len, (uint64_t)options->limit);
    return NULL;
}
