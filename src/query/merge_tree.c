// Merges the profiles of a query into a call tree of function names.
#include <string.h>

#include "query/merge.h"

enum {
    NODES_PER_CHECK = 4096
};

struct tree_builder {
    struct call_tree *tree;
    struct meter *meter;
};

// Names and nodes are looked up once for each bundle, however many profiles it had.
static struct pyro_error *add_to_tree(void *context, const struct merge_part *part)
{
    const struct tree_builder *builder = context;
    struct call_tree *tree = builder->tree;
    const struct call_table *calls = part->calls;
    AUTO_FREE int64_t *selves = call_table_selves(calls, part->sums);
    AUTO_FREE bool *is_used = calloc(calls->count, sizeof *is_used);
    AUTO_FREE uint32_t *tree_nodes = calloc(calls->count, sizeof *tree_nodes);
    AUTO_FREE uint32_t *tree_names = calloc(calls->name_count, sizeof *tree_names);
    if (!selves || !is_used || !tree_nodes || !tree_names)
        return error_no_memory();
    for (size_t call = calls->count - 1; call > 0; call--)
        is_used[calls->parents[call]] |= is_used[call] |= selves[call] > 0;

    call_tree_add_self(tree, CALL_TREE_ROOT, selves[0]);
    for (size_t call = 1; call < calls->count; call++) {
        if (call % NODES_PER_CHECK == 0)
            TRY(meter_set(builder->meter, METER_ANSWER, call_tree_peak_bytes(tree)));
        if (!is_used[call])
            continue;
        uint32_t name = calls->names[call];
        if (!tree_names[name])
            tree_names[name] =
                call_tree_add_name(tree, calls->texts[name], strlen(calls->texts[name]));
        tree_nodes[call] =
            call_tree_add_child(tree, tree_nodes[calls->parents[call]], tree_names[name]);
        call_tree_add_self(tree, tree_nodes[call], selves[call]);
    }
    return meter_set(builder->meter, METER_ANSWER, call_tree_peak_bytes(tree));
}

struct pyro_error *merge_into_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree, struct rounding *rounding)
{
    struct meter meter = {&query->limits};
    AUTO(merge_plan_deinit) struct merge_plan plan = {0};
    TRY(merge_plan_make(&plan, store, query, &meter, (struct string_list){0}));
    *rounding = plan.rounding;
    return merge_run(&plan, &(struct merge){add_to_tree, &(struct tree_builder){tree, &meter}});
}

struct pyro_error *query_call_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree)
{
    struct rounding rounding = {1};
    TRY(call_tree_init(tree));
    TRY(merge_into_tree(store, query, tree, &rounding));
    TRY(call_tree_finish(tree));
    return round_tree(tree, rounding);
}
