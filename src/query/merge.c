#include "query/merge.h"

#include "query/coverage.h"
#include "query/sample_reader.h"

#define FINEST_SCALE (INT64_C(1) << 30)

struct merging {
    const struct merge *merge;
    struct selection selection;
    struct coverage coverage;
    struct sample_reader reader;
    bool is_over_time;
    double factor; // of every profile, or of each millisecond for which it speaks
};

static void merging_deinit(struct merging *merging)
{
    selection_deinit(&merging->selection);
    coverage_deinit(&merging->coverage);
    sample_reader_deinit(&merging->reader);
}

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

static double weight_of(const struct merging *merging, const struct catalog_profile *profile)
{
    if (!merging->is_over_time)
        return merging->factor;
    struct stretch stretch = coverage_of(&merging->coverage, profile);
    return merging->factor * (double)(stretch.until_ms - stretch.from_ms);
}

static struct pyro_error *find_divisor(const struct merging *merging, const struct query *query,
                                       int64_t *out)
{
    const struct selection *selection = &merging->selection;
    *out = query->arithmetic == QUERY_DIVIDE_BY_PROFILES ? (int64_t)selection->profiles.len : 0;
    if (!merging->is_over_time)
        return NULL;
    AUTO(vec_deinit) stretch_list reported = {0};
    TRY(coverage_of_sources(&merging->coverage, selection->profiles.items, selection->profiles.len,
                            &reported));
    vec_each (stretch, &reported)
        *out += stretch->until_ms - stretch->from_ms;
    return NULL;
}

// Sets the factor, and returns the finest scale at which the total cannot overflow.
static int64_t choose_scale(struct merging *merging, int64_t divisor)
{
    merging->factor = 1 / (double)divisor;
    double total = 0;
    vec_each (chosen, &merging->selection.profiles)
        total += (double)chosen->profile.total * weight_of(merging, &chosen->profile);
    int64_t scale = FINEST_SCALE;
    while (scale > 1 && total * (double)scale > 0x1p61)
        scale /= 2;
    merging->factor = (double)scale / (double)divisor;
    return scale;
}

static struct pyro_error *merge_one_part(struct merging *merging, const struct chosen *profiles,
                                         size_t count)
{
    struct sample_reader *reader = &merging->reader;
    AUTO_FREE int64_t *sums = NULL;
    TRY(sample_reader_open(reader, profiles->profile.dictionary, &sums));
    for (const struct chosen *chosen = profiles; chosen < profiles + count; chosen++)
        TRY(sample_reader_add(reader, &chosen->profile, weight_of(merging, &chosen->profile),
                              sums));
    struct merge_part part = {.sums = sums, .count = sample_reader_stack_count(reader)};
    TRY(sample_reader_name(reader, sums, &part.dictionary));
    AUTO(arena_deinit) struct arena scratch = {0};
    TRY(label_groups_copy(&merging->selection.groups, profiles->group, &scratch, &part.labels));
    return merging->merge->on_part(merging->merge->context, &part);
}

static struct pyro_error *merge_parts(struct merging *merging)
{
    selection_sort_for_reading(&merging->selection);
    const struct chosen *all = merging->selection.profiles.items;
    size_t count = merging->selection.profiles.len;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].profile.dictionary == all[first].profile.dictionary &&
               all[end].group == all[first].group)
            end++;
        TRY(merge_one_part(merging, all + first, end - first));
    }
    return NULL;
}

struct pyro_error *merge_run(const struct merge *merge, struct store *store,
                             const struct query *query, struct meter *meter, struct rounding *out)
{
    AUTO(merging_deinit)
    struct merging merging = {
        .merge = merge,
        .selection.groups = {merge->split_by.items, merge->split_by.len},
        .is_over_time = query_averages_over_time(query),
        .factor = 1,
    };
    TRY(sample_reader_init(&merging.reader, store, query, meter));
    TRY(merging.is_over_time
            ? coverage_read(&merging.coverage, &merging.selection, store, query, meter)
            : selection_read(&merging.selection, store, query, meter));
    int64_t divisor;
    TRY(find_divisor(&merging, query, &divisor));
    *out = (struct rounding){.scale = divisor ? choose_scale(&merging, divisor) : 1};
    TRY(merge_parts(&merging));
    meter->bytes[METER_PROFILES] = meter->bytes[METER_UPLOADS] = meter->bytes[METER_DICTIONARY] = 0;
    return NULL;
}
