// Merges the profiles of a query into a call tree of function names.
#include "query/merge.h"

enum {
    NODES_PER_CHECK = 4096
};

struct tree_builder {
    struct call_tree *tree;
    struct meter *meter;
};

// Folds line-level sums onto the dictionary's function-level tree, and marks the nodes that have a
// value in or below them. Parents come before their children there.
static void sum_calls(const struct dictionary *dictionary, const int64_t *sums, size_t count,
                      int64_t *selves, bool *is_used)
{
    for (size_t stack = 0; stack < count; stack++) {
        if (sums[stack]) {
            uint32_t call = dictionary->call_of_stack.items[stack];
            selves[call] = add_saturating(selves[call], sums[stack]);
            is_used[call] = true;
        }
    }
    for (size_t call = dictionary->calls.nodes.len - 1; call > 0; call--)
        if (is_used[call])
            is_used[dictionary->calls.nodes.items[call].parent] = true;
}

// Names and nodes are looked up once for each dictionary, however many profiles it had.
static struct pyro_error *add_to_tree(void *context, const struct merge_part *part)
{
    const struct tree_builder *builder = context;
    struct call_tree *tree = builder->tree;
    const struct dictionary *dictionary = part->dictionary;
    const struct intern *names = &dictionary->names.names;
    size_t call_count = dictionary->calls.nodes.len;
    AUTO_FREE int64_t *selves = calloc(call_count, sizeof *selves);
    AUTO_FREE bool *is_used = calloc(call_count, sizeof *is_used);
    AUTO_FREE uint32_t *tree_nodes = calloc(call_count, sizeof *tree_nodes);
    AUTO_FREE uint32_t *tree_names = calloc(intern_count(names), sizeof *tree_names);
    if (!selves || !is_used || !tree_nodes || !tree_names)
        return error_no_memory();
    sum_calls(dictionary, part->sums, part->count, selves, is_used);

    call_tree_add_self(tree, CALL_TREE_ROOT, selves[0]);
    for (size_t id = 1; id < call_count; id++) {
        if (id % NODES_PER_CHECK == 0)
            TRY(meter_set(builder->meter, METER_ANSWER, call_tree_peak_bytes(tree)));
        if (!is_used[id])
            continue;
        struct trie_node call = dictionary->calls.nodes.items[id];
        if (!tree_names[call.key])
            tree_names[call.key] =
                call_tree_add_name(tree, intern_data(names, call.key), intern_len(names, call.key));
        tree_nodes[id] = call_tree_add_child(tree, tree_nodes[call.parent], tree_names[call.key]);
        call_tree_add_self(tree, tree_nodes[id], selves[id]);
    }
    return meter_set(builder->meter, METER_ANSWER, call_tree_peak_bytes(tree));
}

struct pyro_error *merge_call_tree(struct store *store, const struct query *query,
                                   struct meter *meter, struct call_tree *tree)
{
    TRY(call_tree_init(tree));
    struct merge merge = {add_to_tree, &(struct tree_builder){tree, meter}};
    struct rounding rounding;
    TRY(merge_run(&merge, store, query, meter, &rounding));
    TRY(call_tree_finish(tree));
    if (rounding.scale == 1)
        return NULL;
    // In pre-order, so that the total of every subtree is as near as its own values.
    vec_each (node, &tree->nodes)
        node->self = round_next(&rounding, node->self);
    return call_tree_finish(tree);
}

struct pyro_error *query_call_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree)
{
    return merge_call_tree(store, query, &(struct meter){&query->limits}, tree);
}
