#include "query/merge.h"

#include "base/parallel.h"
#include "query/coverage.h"
#include "query/lens.h"
#include "query/sample_reader.h"

#define FINEST_SCALE (INT64_C(1) << 30)
#define LARGEST_TOTAL 0x1p61
#define LARGEST_GAP_READ (64 << 10)
#define FEWEST_FOR_TWO_CORES 10000 // stacks

int64_t round_next(struct rounding *rounding, int64_t scaled)
{
    int64_t scale = rounding->scale, whole = scaled / scale, rest = scaled % scale;
    if (2 * rest >= scale) {
        whole++;
        rest -= scale;
    }
    rounding->carry += rest;
    if (!scaled || (whole && llabs(rest) <= scale >> 12)) // a steady value stays as it is
        return whole;
    int64_t step = 2 * rounding->carry >= scale            ? 1
                   : whole && 2 * rounding->carry < -scale ? -1
                                                           : 0;
    rounding->carry -= step * scale;
    return whole + step;
}

static struct pyro_error *find_time_reported(const struct coverage *coverage,
                                             const struct selection *selection, int64_t *out)
{
    AUTO(vec_deinit) stretch_list reported = {0};
    TRY(coverage_of_sources(coverage, selection->profiles.items, selection->profiles.len,
                            &reported));
    vec_each (stretch, &reported)
        *out += stretch->until_ms - stretch->from_ms;
    return NULL;
}

// Gives the profiles their weights, and what their sum is to be divided by. A roll-up has its
// profiles by the times that their block could tell. Where the range or a neighbour makes that
// another, the profile is read for the difference.
static struct pyro_error *weigh_over_time(struct merge_plan *plan, struct store *store,
                                          int64_t *divisor)
{
    struct selection *selection = &plan->selection;
    AUTO(coverage_deinit) struct coverage coverage = {0};
    TRY(coverage_read(&coverage, selection, store, plan->query, plan->meter));
    vec_each (chosen, &selection->profiles) {
        const struct stored_profile *profile = &chosen->profile;
        struct stretch stretch = coverage_of(&coverage, profile);
        chosen->weight = (double)(stretch.until_ms - stretch.from_ms) / profile->count -
                         (profile->kind == STORED_IN_ROLLUP ? profile->weight_ms : 0);
    }
    return find_time_reported(&coverage, selection, divisor);
}

// The sums are exact if the divisor itself can be their scale. Else this takes the finest scale at
// which their total cannot overflow.
static int64_t choose_scale(struct selection *selection, int64_t divisor)
{
    double total = 0;
    vec_each (chosen, &selection->profiles)
        total += (double)chosen->profile.total * MAX(chosen->weight, 0);
    if (total <= LARGEST_TOTAL)
        return divisor;
    int64_t scale = FINEST_SCALE;
    while (scale > 1 && total / (double)divisor * (double)scale > LARGEST_TOTAL)
        scale /= 2;
    vec_each (chosen, &selection->profiles)
        chosen->weight *= (double)scale / (double)divisor;
    return scale;
}

static struct pyro_error *divide_into_parts(struct merge_plan *plan)
{
    struct selection *selection = &plan->selection;
    struct chosen *all = selection->profiles.items;
    size_t count = 0;
    vec_each (chosen, &selection->profiles)
        if (chosen->weight != 0 && chosen->profile.total)
            all[count++] = *chosen;
    selection->profiles.len = count;
    selection_sort_for_reading(selection);
    for (size_t end = 1; end <= count; end++)
        if ((end == count || all[end].profile.bundle != all[end - 1].profile.bundle ||
             all[end].group != all[end - 1].group) &&
            !vec_push(&plan->part_ends, end))
            return error_no_memory();
    return NULL;
}

struct pyro_error *merge_plan_make(struct merge_plan *plan, struct store *store,
                                   const struct query *query, struct meter *meter,
                                   struct string_list split_by)
{
    *plan = (struct merge_plan){query, meter, {.groups = {split_by.items, split_by.len}}};
    TRY(sample_filter_check(&query->filter));
    struct selection *selection = &plan->selection;
    bool is_over_time = query_averages_over_time(query);
    if (!query->avoids_rollups && !filters_by_id(query))
        selection->rollup_use = is_over_time ? ROLLUPS_WEIGHTED : ROLLUPS_PLAIN;
    selection->rollups_from_ms = query->start_ms;
    int64_t divisor = 0;
    TRY(is_over_time ? weigh_over_time(plan, store, &divisor)
                     : selection_read(selection, store, query, meter));
    vec_each (rollup, &selection->rollups)
        if (!vec_push(&selection->profiles, *rollup))
            return error_no_memory();
    if (query->arithmetic == QUERY_DIVIDE_BY_PROFILES)
        vec_each (chosen, &selection->profiles)
            divisor += chosen->profile.count;
    plan->rounding.scale = divisor ? choose_scale(selection, divisor) : 1;
    return divide_into_parts(plan);
}

void merge_plan_deinit(struct merge_plan *plan)
{
    selection_deinit(&plan->selection);
    vec_deinit(&plan->part_ends);
}

struct merging {
    struct merge_plan *plan;
    const struct merge *merge;
    pthread_mutex_t lock; // guards the turn
    pthread_cond_t has_turned;
    size_t turn;
};

/** A part while it is read. */
struct reading {
    struct sample_reader reader;
    struct merge_part part;
    struct buf summary;
    struct arena labels;
};

static void reading_deinit(struct reading *reading)
{
    sample_reader_deinit(&reading->reader);
    buf_deinit(&reading->summary);
    arena_deinit(&reading->labels);
}

static struct pyro_error *read_summary(struct reading *reading, const struct chosen *chosen)
{
    bool has_late_names;
    if (chosen->profile.kind != STORED_WHOLE || chosen->weight != 1 ||
        filters_samples(reading->reader.query) ||
        !lens_is_clear(&reading->reader.query->filter.lens))
        return NULL;
    TRY(sample_reader_has_late_names(&reading->reader, &has_late_names));
    if (!has_late_names)
        TRY(store_reader_summary(&reading->reader.store, &chosen->profile, &reading->summary));
    reading->part.summary = reading->summary.len ? &reading->summary : NULL;
    return NULL;
}

struct summing {
    struct sample_reader *reader;
    const struct chosen *first, *end;
};

// The profiles are in the order of their file. Those that lie close together are asked for as one.
static void read_ahead(const struct summing *summing)
{
    for (const struct chosen *chosen = summing->first; chosen < summing->end;) {
        uint64_t start = chosen->profile.at, end = start;
        for (; chosen < summing->end && chosen->profile.at <= end + LARGEST_GAP_READ; chosen++)
            end = chosen->profile.at + chosen->profile.len;
        store_reader_expect(&summing->reader->store, start, end);
    }
}

static struct pyro_error *sum_or_read_calls(void *context, size_t index)
{
    const struct summing *summing = context;
    if (index)
        return store_reader_calls(&summing->reader->store, &(const struct call_table *){0});
    read_ahead(summing);
    for (const struct chosen *chosen = summing->first; chosen < summing->end; chosen++)
        TRY(sample_reader_add(summing->reader, chosen));
    return NULL;
}

static struct pyro_error *read_part(struct merge_plan *plan, const struct merge *merge,
                                    struct reading *reading)
{
    struct merge_part *part = &reading->part;
    struct sample_reader *reader = &reading->reader;
    const struct chosen *all = plan->selection.profiles.items;
    const struct chosen *first = all + (part->index ? plan->part_ends.items[part->index - 1] : 0);
    const struct chosen *end = all + plan->part_ends.items[part->index];
    TRY(label_groups_copy(&plan->selection.groups, first->group, &reading->labels, &part->labels));
    TRY(sample_reader_init(reader, &plan->selection.view, first->profile.bundle, plan->query,
                           plan->meter));
    if (merge->wishes && merge->wishes[part->index] == PART_SUMMARY && first + 1 == end)
        TRY(read_summary(reading, first));
    if (part->summary)
        return NULL;
    bool has_idle_core = plan->part_ends.len == 1 && !merge->wants_lines &&
                         !lens_renames(&plan->query->filter.lens) &&
                         reader->store.stack_count > FEWEST_FOR_TWO_CORES;
    TRY(parallel_run(1 + has_idle_core, sum_or_read_calls, &(struct summing){reader, first, end}));
    part->sums = reader->sums;
    part->reader = reader;
    return merge->wants_lines ? sample_reader_lines(reader, &part->dictionary)
                              : sample_reader_calls(reader, &part->calls);
}

static struct pyro_error *hand_over(struct merging *merging, const struct merge_part *part)
{
    TRY(limits_check_time(merging->plan->meter->limits));
    return merging->merge->on_part(merging->merge->context, part);
}

static struct pyro_error *merge_part(void *context, size_t index)
{
    struct merging *merging = context;
    const struct merge *merge = merging->merge;
    if (merge->wishes && merge->wishes[index] == PART_SKIPPED)
        return NULL;
    AUTO(reading_deinit) struct reading reading = {.part.index = index};
    struct pyro_error *error = read_part(merging->plan, merge, &reading);
    if (merge->wishes)
        return error ?: hand_over(merging, &reading.part);
    pthread_mutex_lock(&merging->lock);
    while (merging->turn != index)
        pthread_cond_wait(&merging->has_turned, &merging->lock);
    error = error ?: hand_over(merging, &reading.part);
    merging->turn++;
    pthread_cond_broadcast(&merging->has_turned);
    pthread_mutex_unlock(&merging->lock);
    return error;
}

struct pyro_error *merge_run(struct merge_plan *plan, const struct merge *merge)
{
    struct merging merging = {plan, merge, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    TRY(parallel_run(plan->part_ends.len, merge_part, &merging));
    return meter_set(plan->meter, METER_DICTIONARY, 0);
}

struct pyro_error *round_tree(struct call_tree *tree, struct rounding rounding)
{
    if (rounding.scale == 1)
        return NULL;
    // In pre-order, so that the total of every subtree is as near as its own values.
    vec_each (node, &tree->nodes)
        node->self = round_next(&rounding, node->self);
    return call_tree_finish(tree);
}
