#include "query/flame_levels.h"
#include "query/merge_inverted.h"
#include "query/merge_trimmed.h"

struct pyro_error *query_check_max_nodes(int64_t max_nodes)
{
    if (max_nodes < 0 || max_nodes > FLAME_GRAPH_MAX_NODES)
        return error_new(PYRO_ERROR_INVALID, "max_nodes must be from 0 to %d",
                         FLAME_GRAPH_MAX_NODES);
    return NULL;
}

struct pyro_error *flame_graph_of_tree(struct call_tree *tree, int64_t max_nodes,
                                       struct arena *arena, struct flame_graph *out)
{
    TRY(query_check_max_nodes(max_nodes));
    TRY(call_tree_trim(tree, (size_t)max_nodes ?: FLAME_GRAPH_DEFAULT_NODES));
    return flame_lay_out(tree, NULL, arena, out);
}

struct pyro_error *query_trimmed_tree(struct store *store, const struct query *query,
                                      int64_t max_nodes, struct call_tree *tree)
{
    return merge_trimmed(store, query, 1, max_nodes, false, tree);
}

struct pyro_error *query_graphs(struct store *store, const struct query *queries, size_t count,
                                int64_t max_nodes, bool is_inverted, struct call_tree *trees)
{
    return is_inverted ? merge_inverted(store, queries, count, max_nodes, trees)
                       : merge_trimmed(store, queries, count, max_nodes, true, trees);
}

struct pyro_error *query_flame_graph(struct store *store, const struct query *query,
                                     int64_t max_nodes, struct arena *arena,
                                     struct flame_graph *out)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(query_trimmed_tree(store, query, max_nodes, &tree));
    return flame_lay_out(&tree, NULL, arena, out);
}
