// Chooses a fair baseline.
#include <string.h>

#include "format/escape.h"
#include "query/change/change.h"
#include "query/deploys.h"
#include "query/scan.h"
#include "store/limits.h"

#define WINDOW_MS (10 * MS_PER_MINUTE)
#define LONGEST_WARM_UP_MS MS_PER_MINUTE
#define SHORTEST_STEP_MS INT64_C(10000)

enum {
    STEPS = 60,
    FEWEST_CALM_STEPS = 3
};

static struct pyro_error *add_matcher(struct window *window, const struct deploy *deploy,
                                      const char *relation, struct arena *arena)
{
    AUTO(buf_deinit) struct buf text = {0};
    buf_u8(&text, '{');
    if (strchr(deploy->label, '.'))
        escape_json(&text, deploy->label);
    else
        buf_puts(&text, deploy->label);
    buf_puts(&text, relation);
    escape_json(&text, deploy->to);
    buf_printf(&text, ",%s", strchr(window->selector, '{') + 1); // it names a service
    window->selector = arena_strdup(arena, buf_str(&text));
    return window->selector ? buf_error(&text) : error_no_memory();
}

// Gives the points that lie in a window. Each is at the end of its step.
static struct pyro_error *read_timeline(struct store *store, struct query query,
                                        const struct window *window, int64_t step_ms,
                                        struct arena *arena, struct timeline *out)
{
    query.selectors = &window->selector;
    query.end_ms = window->end_ms;
    query.start_ms =
        window->end_ms - MAX((window->end_ms - window->start_ms + 1) / step_ms - 1, 0) * step_ms;
    struct timeline_list list;
    TRY(query_timelines(store, &query, &(struct timeline_options){step_ms}, arena, &list));
    *out = list.len ? list.items[0] : (struct timeline){0};
    return NULL;
}

static struct pyro_error *widen_extent(void *context, const struct stored_profile *profile,
                                       struct series_tag tag)
{
    (void)tag;
    struct window *extent = context;
    int64_t duration_ms = profile->duration_ns / 1000000 ?: SHORTEST_STEP_MS;
    extent->start_ms = MIN(extent->start_ms, profile->time_ms);
    extent->end_ms = MAX(extent->end_ms, profile->time_ms + duration_ms - 1);
    return NULL;
}

// Cuts a window down to the time that its profiles cover, so that a rate over it is right.
static struct pyro_error *fit_to_profiles(struct store *store, struct query query,
                                          struct window *window, bool *has_any)
{
    struct window extent = {window->selector, INT64_MAX, 0};
    query.selectors = &window->selector;
    query.start_ms = window->start_ms;
    query.end_ms = window->end_ms;
    TRY(query_scan(store, &query, &(struct visitor){NULL, widen_extent, &extent}));
    if ((*has_any = extent.end_ms != 0))
        *window =
            (struct window){window->selector, extent.start_ms, MIN(extent.end_ms, window->end_ms)};
    return NULL;
}

// The sides are told apart by version, as a rolling deploy mixes them. While the old version runs
// on beside the new, as beside a canary, the same stretch of time is the fairest baseline.
static struct pyro_error *around_deploy(struct store *store, const struct query *query,
                                        const struct deploy *deploy, struct arena *arena,
                                        struct window out[SIDES])
{
    if (!strcmp(deploy->label, LABEL_BUILD_ID) &&
        strncmp(query->profile_type, "process_cpu:", 12) != 0)
        return NULL;
    TRY(add_matcher(&out[BEFORE], deploy, "!=", arena));
    TRY(add_matcher(&out[AFTER], deploy, "=", arena));
    struct window beside = {out[BEFORE].selector, out[AFTER].start_ms, out[AFTER].end_ms};
    bool has_old;
    TRY(fit_to_profiles(store, *query, &out[AFTER], &(bool){0}));
    TRY(fit_to_profiles(store, *query, &beside, &has_old));
    int64_t length_ms = out[AFTER].end_ms + 1 - deploy->time_ms;
    if (length_ms < 6 * SHORTEST_STEP_MS)
        return NULL;
    beside.start_ms = out[AFTER].start_ms += MIN(length_ms / 10, LONGEST_WARM_UP_MS);
    if (has_old && beside.end_ms > out[AFTER].end_ms - length_ms / 4)
        out[BEFORE] = beside;
    return NULL;
}

static struct pyro_error *around_moment(struct store *store, const struct query *query,
                                        int64_t at_ms, struct arena *arena,
                                        struct window out[SIDES])
{
    struct query near = *query;
    out[BEFORE].start_ms = near.start_ms = MAX(at_ms - WINDOW_MS, 1);
    out[BEFORE].end_ms = at_ms - 1;
    out[AFTER].start_ms = at_ms;
    out[AFTER].end_ms = near.end_ms = at_ms + WINDOW_MS - 1;
    struct deploy_list deploys;
    TRY(query_deploys(store, &near, arena, &deploys));
    const struct deploy *own = NULL;
    for (const struct deploy *deploy = deploys.items; deploy < deploys.items + deploys.len;
         deploy++) {
        if (deploy->time_ms == at_ms)
            own = deploy;
        else if (deploy->time_ms < at_ms - SHORTEST_STEP_MS)
            out[BEFORE].start_ms = deploy->time_ms;
        else if (deploy->time_ms > at_ms + SHORTEST_STEP_MS)
            out[AFTER].end_ms = MIN(out[AFTER].end_ms, deploy->time_ms - 1);
    }
    return own ? around_deploy(store, query, own, arena, out) : NULL;
}

static int compare_points(const void *left, const void *right)
{
    return COMPARE(((const struct timeline_point *)left)->value,
                   ((const struct timeline_point *)right)->value);
}

// Cuts a window down to the last run of steps that are nearer to its median than to `level`.
static void keep_calm(struct window *window, struct timeline timeline,
                      struct timeline_point *sorted, double level, int64_t step_ms)
{
    qsort(sorted, timeline.point_count, sizeof *sorted, compare_points);
    size_t middle = timeline.point_count / 2, end = timeline.point_count;
    double median = (double)sorted[middle].value, limit = (median + level) / 2;
    if (level < 1.3 * median)
        return;
    while (end && (double)timeline.points[end - 1].value > limit)
        end--;
    size_t first = end;
    while (first && (double)timeline.points[first - 1].value <= limit)
        first--;
    if (end - first < FEWEST_CALM_STEPS)
        return;
    window->start_ms = timeline.points[first].time_ms - step_ms + 1;
    window->end_ms = timeline.points[end - 1].time_ms;
}

static struct pyro_error *before_range(struct store *store, const struct query *query,
                                       struct arena *arena, struct window out[SIDES])
{
    int64_t range_ms = query->end_ms - query->start_ms + 1, length_ms = MAX(range_ms, WINDOW_MS);
    struct window *before = &out[BEFORE];
    struct query earlier = *query;
    before->start_ms = earlier.start_ms = MAX(query->start_ms - length_ms, 1);
    before->end_ms = earlier.end_ms = MAX(query->start_ms - 1, 1);
    struct deploy_list deploys;
    TRY(query_deploys(store, &earlier, arena, &deploys));
    for (size_t i = 0; i < deploys.len; i++)
        if (deploys.items[i].time_ms < before->end_ms - length_ms / 4)
            before->start_ms = deploys.items[i].time_ms;

    int64_t step_ms = MAX(length_ms / STEPS / SHORTEST_STEP_MS, 1) * SHORTEST_STEP_MS;
    struct timeline calm, own;
    TRY(read_timeline(store, *query, before, step_ms, arena, &calm));
    TRY(read_timeline(store, *query, &out[AFTER], step_ms, arena, &own));
    if (!calm.point_count || !own.point_count)
        return NULL;
    void *copy = arena_copy(arena, calm.points, calm.point_count * sizeof *calm.points);
    if (!copy)
        return error_no_memory();
    keep_calm(before, calm, copy, (double)own.total / (double)own.point_count, step_ms);
    return NULL;
}

struct pyro_error *change_choose_windows(struct store *store, const struct query *query,
                                         int64_t at_ms, struct arena *arena,
                                         struct window out[SIDES])
{
    if (at_ms < 0 || MAX(at_ms, query->end_ms) > INT64_MAX / 2)
        return error_new(PYRO_ERROR_INVALID, "the time is out of range");
    out[BEFORE] = out[AFTER] = (struct window){*query->selectors, query->start_ms, query->end_ms};
    TRY(at_ms ? around_moment(store, query, at_ms, arena, out)
              : before_range(store, query, arena, out));
    for (size_t side = 0; side < SIDES; side++)
        TRY(fit_to_profiles(store, *query, &out[side], &(bool){0}));
    return NULL;
}
