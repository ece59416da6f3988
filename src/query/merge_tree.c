// Merges the profiles of a query into a call tree of function names.
#include "query/scan.h"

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
static struct pyro_error *add_to_tree(void *context, const struct dictionary *dictionary,
                                      const int64_t *sums, size_t count)
{
    struct call_tree *tree = context;
    const struct intern *names = &dictionary->names.names;
    size_t call_count = dictionary->calls.nodes.len;
    AUTO_FREE int64_t *selves = calloc(call_count, sizeof *selves);
    AUTO_FREE bool *is_used = calloc(call_count, sizeof *is_used);
    AUTO_FREE uint32_t *tree_nodes = calloc(call_count, sizeof *tree_nodes);
    AUTO_FREE uint32_t *tree_names = calloc(intern_count(names), sizeof *tree_names);
    if (!selves || !is_used || !tree_nodes || !tree_names)
        return error_no_memory();
    sum_calls(dictionary, sums, count, selves, is_used);

    call_tree_add_self(tree, CALL_TREE_ROOT, selves[0]);
    for (size_t id = 1; id < call_count; id++) {
        if (!is_used[id])
            continue;
        struct trie_node call = dictionary->calls.nodes.items[id];
        if (!tree_names[call.key])
            tree_names[call.key] =
                call_tree_add_name(tree, intern_data(names, call.key), intern_len(names, call.key));
        tree_nodes[id] = call_tree_add_child(tree, tree_nodes[call.parent], tree_names[call.key]);
        call_tree_add_self(tree, tree_nodes[id], selves[id]);
    }
    return NULL;
}

struct pyro_error *query_call_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree)
{
    TRY(call_tree_init(tree));
    TRY(query_sum(store, query, add_to_tree, tree));
    return call_tree_finish(tree);
}
