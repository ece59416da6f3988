#include "query/coverage.h"

#include "query/scan.h"

bool query_averages_over_time(const struct query *query)
{
    return query->arithmetic == QUERY_AVERAGE_IN_USE && type_is_in_use(query->profile_type ?: "");
}

struct collector {
    struct coverage *coverage;
    const struct selection *selection;
    struct meter *meter;
    struct map *sources;
};

static struct pyro_error *collect_report(void *context, const struct stored_profile *profile,
                                         struct series_tag tag)
{
    (void)tag;
    struct collector *collector = context;
    if (!map_find(collector->sources, profile->source) ||
        !selection_allows_id(collector->selection, profile))
        return NULL;
    struct report report = {profile->time_ms, profile->source,
                            stated_interval_ms(profile->duration_ns)};
    bool grows = collector->coverage->reports.len == collector->coverage->reports.cap;
    if (!vec_push(&collector->coverage->reports, report))
        return error_no_memory();
    if (!grows)
        return NULL;
    return meter_set(collector->meter, METER_UPLOADS,
                     collector->coverage->reports.cap * (sizeof report + sizeof(struct stretch)));
}

static struct pyro_error *list_sources(const struct chosen *profiles, size_t count, struct map *out)
{
    for (size_t i = 0; i < count; i++)
        if (!map_put(out, profiles[i].profile.source))
            return error_no_memory();
    return NULL;
}

static struct pyro_error *check_time(const void *limits)
{
    return limits_check_time(limits);
}

static struct stretch stretch_of(const struct coverage *coverage, const struct report *report)
{
    int64_t until_ms = add_saturating(report->time_ms, report->lasts_ms);
    return (struct stretch){MAX(report->time_ms, coverage->range.from_ms),
                            MIN(until_ms, coverage->range.until_ms)};
}

struct stretch coverage_of(const struct coverage *coverage, const struct stored_profile *profile)
{
    struct report key = {profile->time_ms, profile->source};
    const struct report *reports = coverage->reports.items;
    size_t at = find_report(reports, coverage->reports.len, key);
    if (at == coverage->reports.len || reports[at].source != key.source ||
        reports[at].time_ms != key.time_ms)
        return (struct stretch){0};
    return stretch_of(coverage, &reports[at]);
}

static void drop_profiles_outside(const struct coverage *coverage, struct selection *selection)
{
    size_t kept = 0;
    vec_each (chosen, &selection->profiles) {
        struct stretch stretch = coverage_of(coverage, &chosen->profile);
        if (stretch.from_ms < stretch.until_ms || chosen->profile.kind == STORED_IN_ROLLUP)
            selection->profiles.items[kept++] = *chosen;
    }
    selection->profiles.len = kept;
}

struct pyro_error *coverage_read(struct coverage *coverage, struct selection *selection,
                                 struct store *store, const struct query *query,
                                 struct meter *meter)
{
    TRY(query_check(query, true));
    coverage->range = (struct stretch){query->start_ms, add_saturating(query->end_ms, 1)};
    struct query wider = *query;
    wider.start_ms = add_saturating(wider.start_ms, -REPORT_LONGEST_MS);
    TRY(selection_read(selection, store, &wider, meter));
    if (!selection->profiles.len)
        return NULL;

    // An upload's interval depends on the two gaps on either side of it.
    wider.start_ms = add_saturating(wider.start_ms, -2 * (int64_t)REPORT_LONGEST_MS);
    wider.end_ms = add_saturating(wider.end_ms, 2 * (int64_t)REPORT_LONGEST_MS);
    AUTO(map_deinit) struct map sources = {0};
    TRY(list_sources(selection->profiles.items, selection->profiles.len, &sources));
    struct collector collector = {coverage, selection, meter, &sources};
    TRY(query_scan(store, &wider,
                   &(struct visitor){.on_profile = collect_report,
                                     .context = &collector,
                                     .wants_neighbours = true}));
    coverage->reports.len = join_reports(coverage->reports.items, coverage->reports.len);
    TRY(settle_sources(coverage->reports.items, coverage->reports.len,
                       (struct patience){check_time, &query->limits}));
    drop_profiles_outside(coverage, selection);
    return NULL;
}

void coverage_deinit(struct coverage *coverage)
{
    vec_deinit(&coverage->reports);
}

static int compare_stretches(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->from_ms,
                   ((const struct stretch *)right)->from_ms);
}

static void unite(stretch_list *stretches)
{
    vec_sort(stretches, compare_stretches);
    struct stretch *kept = stretches->items;
    size_t len = 0;
    vec_each (stretch, stretches) {
        if (len && stretch->from_ms <= kept[len - 1].until_ms)
            kept[len - 1].until_ms = MAX(kept[len - 1].until_ms, stretch->until_ms);
        else
            kept[len++] = *stretch;
    }
    stretches->len = len;
}

struct pyro_error *coverage_of_sources(const struct coverage *coverage,
                                       const struct chosen *profiles, size_t count,
                                       stretch_list *out)
{
    AUTO(map_deinit) struct map sources = {0};
    TRY(list_sources(profiles, count, &sources));
    const struct report *reports = coverage->reports.items;
    out->len = 0;
    map_each (source, &sources) {
        size_t at = find_report(reports, coverage->reports.len,
                                (struct report){INT64_MIN, (uint32_t)source->key});
        for (; at < coverage->reports.len && reports[at].source == source->key; at++) {
            struct stretch stretch = stretch_of(coverage, &reports[at]);
            if (stretch.from_ms < stretch.until_ms && !vec_push(out, stretch))
                return error_no_memory();
        }
    }
    unite(out);
    return NULL;
}
