// A function's own and total values add up over the parts of a merge, so no merged tree is needed.
#include <string.h>

#include "discover/regex.h"
#include "profile/function_table.h"
#include "query/merge.h"
#include "query/origins.h"
#include "query/sample_reader.h"

// A block's lines are slow to read. They are worth it if new functions have this share of it.
#define LEAST_NEW_SHARE 0.01

struct ranking {
    struct meter meter;
    struct intern names;
    struct function_table table; // by the ids of those, until it is sorted

    struct regex *search;
    int64_t matched;
    bool with_origins;
    struct origins origins; // by the same ids
};

static void ranking_deinit(struct ranking *ranking)
{
    intern_deinit(&ranking->names);
    function_table_deinit(&ranking->table);
    regex_destroy(ranking->search);
    origins_deinit(&ranking->origins);
}

// Sums into `rows`, which like the zeroed `on_path` has one item per name.
static void sum_by_name(const struct call_table *calls, const int64_t *totals,
                        struct function_row *rows, uint32_t *on_path)
{
    for (uint32_t call = 1, last = 0; call < calls->count; call++) {
        if (!totals[call])
            continue;
        for (; last != calls->parents[call]; last = calls->parents[last])
            on_path[calls->names[last]]--;
        last = call;
        struct function_row *row = &rows[calls->names[call]];
        if (!on_path[calls->names[call]]++)
            row->total = add_saturating(row->total, totals[call]);
    }
}

static struct pyro_error *add_matches(struct ranking *ranking, const struct call_table *calls,
                                      const int64_t *totals, const struct function_row *rows)
{
    AUTO_FREE bool *is_match = calloc(calls->name_count, sizeof *is_match);
    AUTO_FREE bool *is_covered = calloc(calls->count, sizeof *is_covered);
    if (!is_match || !is_covered)
        return error_no_memory();
    for (size_t name = 0; name < calls->name_count; name++)
        if (rows[name].total)
            TRY(error_wrap(regex_matches(ranking->search, calls->texts[name], &is_match[name]),
                           "search"));
    for (size_t call = 1; call < calls->count; call++) {
        is_covered[call] = is_covered[calls->parents[call]] || is_match[calls->names[call]];
        if (is_covered[call] && !is_covered[calls->parents[call]])
            ranking->matched = add_saturating(ranking->matched, totals[call]);
    }
    return NULL;
}

static struct pyro_error *add_origins(struct ranking *ranking, const struct merge_part *part)
{
    const struct dictionary *dictionary;
    TRY(sample_reader_dictionary(part->reader, &dictionary));
    return origins_find(&ranking->origins, &ranking->names, dictionary->symbols,
                        part->reader->query->filter.lens.grouping);
}

static struct pyro_error *add_part(void *context, const struct merge_part *part)
{
    struct ranking *ranking = context;
    const struct call_table *calls = part->calls;
    AUTO_FREE int64_t *values = call_table_selves(calls, part->sums);
    AUTO_FREE struct function_row *rows = calloc(calls->name_count, sizeof *rows);
    AUTO_FREE uint32_t *on_path = calloc(calls->name_count, sizeof *on_path);
    if (!values || !rows || !on_path)
        return error_no_memory();
    for (size_t call = 1; call < calls->count; call++)
        if (values[call])
            rows[calls->names[call]].self =
                add_saturating(rows[calls->names[call]].self, values[call]);
    call_table_add_up(calls, values);
    sum_by_name(calls, values, rows, on_path);
    ranking->table.total = add_saturating(ranking->table.total, values[0]);
    if (ranking->search)
        TRY(add_matches(ranking, calls, values, rows));
    double new_cost = 0;
    for (size_t name = 0; name < calls->name_count; name++) {
        if (!rows[name].total)
            continue;
        uint32_t id = intern_add(&ranking->names, calls->texts[name], strlen(calls->texts[name]));
        if (id == INTERN_NONE || !vec_resize(&ranking->table.rows, intern_count(&ranking->names)))
            return error_no_memory();
        struct function_row *row = &ranking->table.rows.items[id];
        *row = (struct function_row){intern_data(&ranking->names, id),
                                     add_saturating(row->self, rows[name].self),
                                     add_saturating(row->total, rows[name].total)};
        new_cost += origins_know(&ranking->origins, id) ? 0 : (double)rows[name].total;
    }
    if (ranking->with_origins && new_cost > LEAST_NEW_SHARE * (double)values[0])
        TRY(add_origins(ranking, part));
    return meter_set(&ranking->meter, METER_ANSWER, answer_bytes_of(&ranking->names));
}

static void round_rows(struct function_table *table, struct rounding rounding)
{
    function_table_sort(table);
    size_t kept = 0;
    vec_each (row, &table->rows) {
        row->self = round_next(&rounding, row->self);
        row->total = round_next(&(struct rounding){rounding.scale}, row->total);
        row->total = MAX(row->total, row->self);
        if (row->total)
            table->rows.items[kept++] = *row;
    }
    table->rows.len = kept;
    table->total = round_next(&(struct rounding){rounding.scale}, table->total);
}

struct pyro_error *query_top_functions(struct store *store, const struct query *query,
                                       struct top_options options, struct arena *arena,
                                       struct top_functions *out)
{
    AUTO(ranking_deinit)
    struct ranking ranking = {{&query->limits}, .with_origins = options.with_origins};
    if (options.search)
        TRY(error_wrap(regex_create(options.search, &ranking.search), "search"));
    AUTO(merge_plan_deinit) struct merge_plan plan = {0};
    TRY(merge_plan_make(&plan, store, query, &ranking.meter, (struct string_list){0}));
    TRY(merge_run(&plan, &(struct merge){add_part, &ranking}));
    struct function_table *table = &ranking.table;
    if (plan.rounding.scale > 1)
        round_rows(table, plan.rounding);
    function_table_sort(table);

    size_t count = MIN(options.limit ?: SIZE_MAX, table->rows.len);
    struct top_function *items = arena_array(arena, struct top_function, count);
    if (!items)
        return error_no_memory();
    for (size_t i = 0; i < count; i++) {
        const struct function_row *row = &table->rows.items[i];
        items[i] = (struct top_function){arena_strdup(arena, row->name), row->self, row->total};
        if (!items[i].name)
            return error_no_memory();
        uint32_t id = intern_find(&ranking.names, row->name, strlen(row->name));
        TRY(origins_describe(&ranking.origins, id, arena, &items[i]));
    }
    *out = (struct top_functions){
        items, count, table->rows.len, table->total,
        round_next(&(struct rounding){plan.rounding.scale}, ranking.matched)};
    return NULL;
}
