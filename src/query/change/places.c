#include "query/change/places.h"

#include <math.h>
#include <string.h>

// A value must have this much of the change that its share of the cost leaves to others.
#define CONCENTRATION 0.6
#define LARGEST_SHARE_OF_COST 0.75

enum {
    MOST_FINDINGS = 3,
    MOST_PLACES = 3
};

enum {
    OF_ALL,
    OF_FUNCTION
};

struct value_costs {
    double costs[2][SIDES];
};

/** The costs of the values of one label. */
struct tally {
    struct intern values;
    VEC(struct value_costs) rows;
};

static void tally_deinit(struct tally *tally)
{
    intern_deinit(&tally->values);
    vec_deinit(&tally->rows);
}

struct survey {
    struct string_list names;
    struct timeline_list series[2][SIDES];
};

static struct pyro_error *total_by_series(struct store *store, struct query query,
                                          struct string_list names, struct arena *arena,
                                          struct timeline_list *out)
{
    struct timeline_options options = {query.end_ms - query.start_ms + 1, names.items, names.len};
    query.start_ms = query.end_ms; // a point covers the step before it
    return query_timelines(store, &query, &options, arena, out);
}

static struct pyro_error *tally_label(const struct survey *survey, const char *name,
                                      struct tally *tally)
{
    for (size_t what = OF_ALL; what <= OF_FUNCTION; what++) {
        for (size_t side = 0; side < SIDES; side++) {
            const struct timeline_list *list = &survey->series[what][side];
            for (const struct timeline *one = list->items; one < list->items + list->len; one++) {
                const char *value = series_labels_get(one->labels, name);
                uint32_t id = intern_add(&tally->values, value, strlen(value));
                if (id == INTERN_NONE || !vec_resize(&tally->rows, intern_count(&tally->values)))
                    return error_no_memory();
                tally->rows.items[id].costs[what][side] += (double)one->total;
            }
        }
    }
    return NULL;
}

static double rest_of(const struct value_costs *row, size_t side)
{
    return fmax(row->costs[OF_ALL][side] - row->costs[OF_FUNCTION][side], 0);
}

// A value's other code tells how its load has moved. A new one, such as a pod, is like the others.
static double expected_of(const struct value_costs *row, const struct value_costs *all,
                          double scale)
{
    const struct value_costs *model = row->costs[OF_ALL][BEFORE] > 0 ? row : all;
    if (rest_of(model, BEFORE) < 0.2 * model->costs[OF_ALL][BEFORE] || rest_of(model, BEFORE) <= 0)
        return scale * row->costs[OF_FUNCTION][BEFORE];
    return rest_of(row, AFTER) * model->costs[OF_FUNCTION][BEFORE] / rest_of(model, BEFORE);
}

// Leaves the place's value NULL if the change is spread out.
static struct change_place judge_label(const struct tally *tally, double scale, double sign)
{
    struct value_costs all = {0};
    vec_each (row, &tally->rows)
        for (size_t what = OF_ALL; what <= OF_FUNCTION; what++)
            all.costs[what][BEFORE] += row->costs[what][BEFORE];
    struct change_place top = {0};
    double change = 0, cost = 0;
    for (uint32_t id = 0; id < tally->rows.len; id++) {
        const struct value_costs *row = &tally->rows.items[id];
        double expected = expected_of(row, &all, scale);
        double excess = fmax(sign * (row->costs[OF_FUNCTION][AFTER] - expected), 0);
        change += excess;
        cost += rest_of(row, AFTER) + expected;
        if (excess > top.share_of_change)
            top = (struct change_place){
                {.value = intern_data(&tally->values, id)}, excess, rest_of(row, AFTER) + expected};
    }
    if (!top.label.value || !*top.label.value || cost <= 0)
        return (struct change_place){0};
    top.share_of_change /= change;
    top.share_of_cost /= cost;
    bool stands_out =
        top.share_of_cost <= LARGEST_SHARE_OF_COST &&
        top.share_of_change >= top.share_of_cost + CONCENTRATION * (1 - top.share_of_cost);
    return stands_out ? top : (struct change_place){0};
}

static int compare_places(const void *left, const void *right)
{
    const struct change_place *a = left, *b = right;
    return COMPARE(b->share_of_change - b->share_of_cost, a->share_of_change - a->share_of_cost);
}

static struct pyro_error *place_finding(const struct survey *survey, double scale,
                                        struct arena *arena, struct finding *finding)
{
    if (!(finding->places = arena_array(arena, struct change_place, survey->names.len)))
        return error_no_memory();
    for (size_t i = 0; i < survey->names.len; i++) {
        AUTO(tally_deinit) struct tally tally = {0};
        TRY(tally_label(survey, survey->names.items[i], &tally));
        struct change_place place = judge_label(&tally, scale, copysign(1, finding->share));
        if (!place.label.value)
            continue;
        place.label =
            (struct series_label){survey->names.items[i], arena_strdup(arena, place.label.value)};
        if (!place.label.value)
            return error_no_memory();
        finding->places[finding->place_count++] = place;
    }
    qsort(finding->places, finding->place_count, sizeof *finding->places, compare_places);
    finding->place_count = MIN(finding->place_count, MOST_PLACES);
    return NULL;
}

static struct pyro_error *survey_sides(struct store *store, const struct query queries[SIDES],
                                       const char *function, struct arena *arena,
                                       struct survey *survey)
{
    for (size_t side = 0; side < SIDES; side++) {
        struct query query = queries[side];
        query.filter.lens.focus = function;
        TRY(total_by_series(store, query, survey->names, arena,
                            &survey->series[function ? OF_FUNCTION : OF_ALL][side]));
    }
    return NULL;
}

struct pyro_error *find_places(struct store *store, const struct query queries[SIDES],
                               struct arena *arena, struct change *change)
{
    if (!change->finding_count || !change->findings->is_significant)
        return NULL;
    struct survey survey = {0};
    struct string_list names;
    TRY(query_label_names(store, &queries[AFTER], arena, &names));
    survey.names.items = names.items;
    for (size_t i = 0; i < names.len; i++)
        if (strncmp(names.items[i], "__", 2) != 0)
            survey.names.items[survey.names.len++] = names.items[i];
    TRY(survey_sides(store, queries, NULL, arena, &survey));
    if (survey.series[OF_ALL][AFTER].len < 2)
        return NULL;
    for (size_t i = 0; i < MIN(change->finding_count, MOST_FINDINGS); i++) {
        struct finding *finding = &change->findings[i];
        if (!finding->is_significant)
            break;
        TRY(survey_sides(store, queries, finding->function, arena, &survey));
        TRY(place_finding(&survey, change->scale, arena, finding));
    }
    return NULL;
}
