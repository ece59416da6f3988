#include "store/block/rollup_plan.h"

struct planner {
    struct rollup_plan *plan;
    const struct block_index *index;
    const struct block_type *type;
    const struct store_scan *scan;
    struct scanned_series *series;
};

void rollup_plan_deinit(struct rollup_plan *plan)
{
    vec_deinit(&plan->taken);
}

// Steps through the series of a group, from *at = 0. NULL after the last.
static struct scanned_series *next_member(const struct planner *planner, uint32_t group,
                                          uint32_t *at)
{
    const struct block_type *type = planner->type;
    if (group == GROUP_OF_ALL)
        return *at < type->series_count ? &planner->series[type->first_series + (*at)++] : NULL;
    const struct label_pair *pair = &planner->index->labels.pairs[group - 1];
    while (*at < pair->count) {
        uint32_t id = pair->series[(*at)++];
        if (id - type->first_series < type->series_count)
            return &planner->series[id];
    }
    return NULL;
}

// Returns the tag that a group's series share, which is not wanted unless they all are.
static struct series_tag tag_of(const struct planner *planner, uint32_t group)
{
    struct series_tag tag = {0};
    uint32_t at = 0;
    for (const struct scanned_series *series; (series = next_member(planner, group, &at));) {
        if (!series->is_in_range)
            continue;
        if (!series->tag.is_wanted || series->taken_count ||
            (tag.is_wanted && series->tag.group != tag.group))
            return (struct series_tag){0};
        tag = series->tag;
    }
    return tag;
}

static bool fits(const struct planner *planner, const struct rollup *rollup)
{
    const struct store_scan *scan = planner->scan;
    return rollup->is_weighted == (scan->rollups == ROLLUPS_WEIGHTED) &&
           rollup->sum.time_ms >= MAX(scan->start_ms, scan->rollups_from_ms) &&
           rollup->last_ms <= scan->end_ms;
}

static bool overlaps_taken(const struct rollup_plan *plan, size_t first,
                           const struct rollup *rollup)
{
    for (size_t i = first; i < plan->taken.len; i++) {
        const struct rollup *other = plan->taken.items[i].rollup;
        if (other->sum.time_ms <= rollup->last_ms && rollup->sum.time_ms <= other->last_ms)
            return true;
    }
    return false;
}

static int compare_taken(const void *left, const void *right)
{
    const struct taken_rollup *a = left, *b = right;
    return COMPARE(a->rollup->last_ms, b->rollup->last_ms);
}

static struct pyro_error *take_group(struct planner *planner, uint32_t group)
{
    struct rollup_plan *plan = planner->plan;
    struct series_tag tag = tag_of(planner, group);
    if (!tag.is_wanted)
        return NULL;
    size_t first = plan->taken.len;
    vec_each (rollup, &planner->type->rollups)
        if (rollup->group == group && fits(planner, rollup) &&
            !overlaps_taken(plan, first, rollup) &&
            !vec_push(&plan->taken, (struct taken_rollup){rollup, tag}))
            return error_no_memory();
    if (first == plan->taken.len)
        return NULL;
    qsort(plan->taken.items + first, plan->taken.len - first, sizeof *plan->taken.items,
          compare_taken);
    uint32_t at = 0;
    for (struct scanned_series *series; (series = next_member(planner, group, &at));) {
        series->first_taken = (uint32_t)first;
        series->taken_count = (uint32_t)(plan->taken.len - first);
    }
    return NULL;
}

// Roll-ups come in order of the profiles that they hold, so large groups get the first choice.
struct pyro_error *rollup_plan_make(struct rollup_plan *plan, const struct block_index *index,
                                    const struct block_type *type, const struct store_scan *scan,
                                    struct scanned_series *series)
{
    plan->taken.len = 0;
    if (scan->rollups == ROLLUPS_NONE)
        return NULL;
    struct planner planner = {plan, index, type, scan, series};
    AUTO(map_deinit) struct map tried = {0};
    vec_each (rollup, &type->rollups) {
        if (!fits(&planner, rollup))
            continue;
        struct map_entry *group = map_put(&tried, rollup->group);
        if (!group)
            return error_no_memory();
        if (!group->number++)
            TRY(take_group(&planner, rollup->group));
    }
    return NULL;
}
