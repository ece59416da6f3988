#include "query/change/evidence.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "format/format.h"
#include "profile/profile_type.h"
#include "profile/value_text.h"
#include "query/merge.h"

#define USUAL_UPLOAD_NS (10 * NS_PER_SEC)
#define USUAL_PERIOD_NS (10 * NS_PER_MS)

enum {
    MOST_SLICES = 12,
    USUAL_SAMPLE_BYTES = 512 << 10
};

static const char *const SIDE_NAMES[SIDES] = {"before", "after"};

void evidence_deinit(struct evidence *evidence)
{
    call_tree_deinit(&evidence->tree);
    vec_deinit(&evidence->readings);
    vec_deinit(&evidence->slices);
}

// Moves the tree's values into a new slice. What a profiler could not sample is nobody's fault.
static struct pyro_error *take_slice(struct evidence *evidence, size_t side, double extent,
                                     int64_t divisor)
{
    struct call_tree *tree = &evidence->tree;
    uint32_t lost = intern_find(&tree->names, FRAME_LOST, strlen(FRAME_LOST));
    uint32_t unsampled = intern_find(&tree->names, FRAME_UNSAMPLED, strlen(FRAME_UNSAMPLED));
    struct slice slice = {side, evidence->readings.len, .extent = extent};
    vec_each (node, &tree->nodes) {
        struct reading reading = {(double)node->self / (double)divisor,
                                  (uint32_t)(node - tree->nodes.items)};
        if (node->self && node->name != lost && node->name != unsampled &&
            !vec_push(&evidence->readings, reading))
            return error_no_memory();
        node->self = 0;
    }
    slice.end = evidence->readings.len;
    if (slice.end == slice.first)
        return NULL;
    evidence->extents[side] += extent;
    return vec_push(&evidence->slices, slice) ? NULL : error_no_memory();
}

static double largest_quantum(const struct change *change)
{
    if (unit_nanoseconds(change->unit))
        return (double)USUAL_PERIOD_NS / (double)unit_nanoseconds(change->unit);
    if (!strcmp(change->unit, "bytes"))
        return USUAL_SAMPLE_BYTES;
    return strcmp(change->sample_type, "samples") ? INFINITY : 1;
}

static int compare_values(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

// Periods are not stored, and that of a server's export is nominal: far above its smallest values.
// Values are mostly multiples of one, and else the smallest are one sample.
static struct pyro_error *guess_quantum(struct evidence *evidence, const struct change *change)
{
    AUTO(vec_deinit) VEC(double) some = {0};
    double divisor = 0;
    for (size_t i = 0; i < evidence->readings.len; i += 1 + evidence->readings.len / 8192) {
        if (!vec_push(&some, evidence->readings.items[i].value))
            return error_no_memory();
        for (double other = round(evidence->readings.items[i].value); other > 0;) {
            double rest = fmod(divisor, other);
            divisor = other;
            other = rest;
        }
    }
    vec_sort(&some, compare_values);
    double small = some.len ? some.items[some.len / 20] : 1;
    if (evidence->quantum <= 0 || evidence->quantum > 2 * small)
        evidence->quantum = fmax(divisor, fmin(small, largest_quantum(change)));
    return NULL;
}

static struct pyro_error *finish(struct evidence *evidence, struct change *change)
{
    vec_each (slice, &evidence->slices)
        change->replicates[slice->side]++;
    for (size_t side = 0; side < SIDES; side++)
        if (!change->replicates[side])
            return error_new(PYRO_ERROR_INVALID, "there are no samples of %s %s the change",
                             change->sample_type, SIDE_NAMES[side]);
    struct call_tree *tree = &evidence->tree;
    AUTO_FREE uint32_t *moved_to = calloc(tree->nodes.len, sizeof *moved_to);
    if (!moved_to)
        return error_no_memory();
    vec_each (reading, &evidence->readings)
        tree->nodes.items[reading->node].self = 1;
    TRY(call_tree_finish_tracking(tree, moved_to));
    vec_each (reading, &evidence->readings)
        reading->node = moved_to[reading->node];
    return guess_quantum(evidence, change);
}

// Leaves one profile for each upload, in order of time.
static struct pyro_error *list_uploads(struct selection *selection, struct store *store,
                                       const struct query *query, size_t *instances)
{
    struct meter meter = {&query->limits};
    TRY(selection_read(selection, store, query, &meter));
    selection_sort_by_time(selection);
    AUTO(map_deinit) struct map sources = {0};
    struct chosen *all = selection->profiles.items;
    size_t kept = 0;
    vec_each (chosen, &selection->profiles) {
        if (!map_put(&sources, chosen->profile.source))
            return error_no_memory();
        if (!kept || compare_uploads(chosen, &all[kept - 1]))
            all[kept++] = *chosen;
    }
    selection->profiles.len = kept;
    *instances = sources.len;
    return NULL;
}

static struct pyro_error *read_query(struct evidence *evidence, struct store *store,
                                     const struct query *query, size_t side, struct change *change)
{
    AUTO(selection_deinit) struct selection selection = {0};
    TRY(list_uploads(&selection, store, query, &change->instances[side]));
    const struct chosen *uploads = selection.profiles.items;
    size_t count = selection.profiles.len;
    size_t slices = MIN(MOST_SLICES, count / MAX(change->instances[side], 1));
    slices = MAX(slices, MIN(count, MOST_SLICES / 3)); // instances may come and go
    bool is_mean = query_averages_over_time(query);
    struct query part = *query;
    for (size_t slice = 1, next = 0; next < count; slice++) {
        double seconds = 0;
        part.start_ms = uploads[next].profile.time_ms;
        do {
            const struct stored_profile *upload = &uploads[next++].profile;
            seconds += (double)(upload->duration_ns ?: USUAL_UPLOAD_NS) / NS_PER_SEC;
            part.end_ms = upload->time_ms;
        } while (next < count &&
                 (next * slices < slice * count || uploads[next].profile.time_ms == part.end_ms));
        part.end_ms = next < count ? uploads[next].profile.time_ms - 1 : query->end_ms;
        struct rounding rounding = {1};
        TRY(merge_into_tree(store, &part, &evidence->tree, &rounding));
        TRY(take_slice(evidence, side, is_mean ? 1 : seconds, rounding.scale));
        TRY(query_check_answer_size(query, evidence->readings.cap * sizeof(struct reading)));
    }
    evidence->divisors[side] = is_mean ? evidence->extents[side] : 1;
    return NULL;
}

struct pyro_error *evidence_of_queries(struct evidence *evidence, struct store *store,
                                       const struct query queries[SIDES], struct arena *arena,
                                       struct change *change)
{
    struct profile_type types[SIDES];
    TRY(call_tree_init(&evidence->tree));
    for (size_t side = 0; side < SIDES; side++) {
        TRY(error_wrap(read_query(evidence, store, &queries[side], side, change), "%s",
                       SIDE_NAMES[side]));
        TRY(profile_type_parse(queries[side].profile_type, arena, &types[side]));
    }
    change->sample_type = types[AFTER].sample_type;
    change->unit = types[AFTER].sample_unit;
    if (strcmp(types[BEFORE].sample_unit, change->unit) != 0)
        return error_new(PYRO_ERROR_INVALID, "%s cannot be compared with %s",
                         types[BEFORE].sample_unit, change->unit);
    return finish(evidence, change);
}

static struct pyro_error *read_run(struct evidence *evidence, const struct pyro_profile *run,
                                   size_t side, const struct change *change)
{
    size_t column;
    TRY(profile_find_column(run, change->sample_type, &column));
    const char *unit = profile_string(run, run->types.items[column].unit);
    if (strcmp(unit, change->unit) != 0)
        return error_new(PYRO_ERROR_INVALID, "%s cannot be compared with %s", unit, change->unit);
    if (run->period > 1 && run->period_type.unit == run->types.items[column].unit)
        evidence->quantum = fmax(evidence->quantum, (double)run->period);

    AUTO(call_tree_deinit) struct call_tree own = {0};
    TRY(call_tree_of_profile(&own, run, column));
    AUTO_FREE uint32_t *places = calloc(own.nodes.len, sizeof *places);
    if (!places)
        return error_no_memory();
    struct call_tree *tree = &evidence->tree;
    for (size_t i = 0; i < own.nodes.len; i++) {
        const struct call_node *node = &own.nodes.items[i];
        uint32_t name = call_tree_add_name(tree, call_tree_name(&own, node->name),
                                           intern_len(&own.names, node->name));
        places[i] = i ? call_tree_add_child(tree, places[node->parent], name) : CALL_TREE_ROOT;
        call_tree_add_self(tree, places[i], node->self);
    }
    return take_slice(evidence, side, 1, 1);
}

struct pyro_error *evidence_of_runs(struct evidence *evidence, const struct run_list runs[SIDES],
                                    const char *sample_type, struct arena *arena,
                                    struct change *change)
{
    const struct pyro_profile *first = runs[AFTER].items[0];
    size_t column;
    TRY(error_wrap(format_pick_column(first, sample_type, &column), "after"));
    change->sample_type =
        arena_strdup(arena, profile_string(first, first->types.items[column].type));
    change->unit = arena_strdup(arena, profile_string(first, first->types.items[column].unit));
    if (!change->sample_type || !change->unit)
        return error_no_memory();
    TRY(call_tree_init(&evidence->tree));
    double lengths[SIDES] = {0};
    for (size_t side = 0; side < SIDES; side++) {
        for (size_t i = 0; i < runs[side].len; i++) {
            const struct pyro_profile *run = runs[side].items[i];
            TRY(error_wrap(read_run(evidence, run, side, change), "%s", SIDE_NAMES[side]));
            lengths[side] += run->duration_ns > 0 ? (double)run->duration_ns : NAN;
        }
        evidence->divisors[side] = evidence->extents[side];
    }
    double ratio = lengths[AFTER] / lengths[BEFORE];
    evidence->length_ratio = isfinite(ratio) ? ratio : 0;
    evidence->is_of_runs = true;
    return finish(evidence, change);
}
