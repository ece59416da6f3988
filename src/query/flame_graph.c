// Lays a merged call tree out in levels.
#include "query/query.h"

enum {
    VALUES_PER_NODE = 4
};

/** Where things stand on one level, as the nodes are visited in pre-order. */
struct level_cursor {
    int64_t next_x;       // where the next child of the open node above starts
    int64_t previous_end; // of the last node that was placed here
};

static struct pyro_error *allocate_levels(const struct call_tree *tree, struct arena *arena,
                                          struct flame_graph *graph)
{
    vec_each (node, &tree->nodes)
        graph->level_count = MAX(graph->level_count, (size_t)node->depth + 1);
    graph->levels = arena_array(arena, struct flame_level, graph->level_count);
    int64_t *values = arena_array(arena, int64_t, VALUES_PER_NODE * tree->nodes.len);
    if (!graph->levels || !values)
        return error_no_memory();
    vec_each (node, &tree->nodes)
        graph->levels[node->depth].len += VALUES_PER_NODE;
    for (size_t depth = 0; depth < graph->level_count; depth++) {
        size_t room = graph->levels[depth].len;
        graph->levels[depth] = (struct flame_level){values, 0};
        values += room;
    }
    return NULL;
}

// Lists only the names that survived trimming, and sets indexes[] by the tree's name ids.
static struct pyro_error *list_names(const struct call_tree *tree, struct arena *arena,
                                     uint32_t *indexes, struct string_list *names)
{
    size_t most = MIN(intern_count(&tree->names), tree->nodes.len);
    names->items = arena_array(arena, const char *, most);
    if (!names->items)
        return error_no_memory();
    names->items[names->len++] = "total";
    vec_each (node, &tree->nodes) {
        if (node->name == CALL_TREE_ROOT || indexes[node->name])
            continue;
        indexes[node->name] = (uint32_t)names->len;
        const char *name = arena_strdup(arena, call_tree_name(tree, node->name));
        if (!name)
            return error_no_memory();
        names->items[names->len++] = name;
    }
    return NULL;
}

static struct pyro_error *lay_out(const struct call_tree *tree, struct arena *arena,
                                  struct flame_graph *graph)
{
    TRY(allocate_levels(tree, arena, graph));
    AUTO_FREE uint32_t *indexes = calloc(intern_count(&tree->names), sizeof *indexes);
    AUTO_FREE struct level_cursor *cursors = calloc(graph->level_count + 1, sizeof *cursors);
    if (!indexes || !cursors)
        return error_no_memory();
    TRY(list_names(tree, arena, indexes, &graph->names));
    vec_each (node, &tree->nodes) {
        struct level_cursor *cursor = &cursors[node->depth];
        struct flame_level *level = &graph->levels[node->depth];
        int64_t x = cursor->next_x;
        level->values[level->len++] = MAX(x - cursor->previous_end, 0); // less only if saturated
        level->values[level->len++] = node->total;
        level->values[level->len++] = node->self;
        level->values[level->len++] = indexes[node->name];
        cursor->next_x = cursor->previous_end = add_saturating(x, node->total);
        cursor[1].next_x = add_saturating(x, node->self);
        graph->max_self = MAX(graph->max_self, node->self);
    }
    graph->total = tree->nodes.items[CALL_TREE_ROOT].total;
    return NULL;
}

struct pyro_error *query_flame_graph(struct store *store, const struct query *query,
                                     int64_t max_nodes, struct arena *arena,
                                     struct flame_graph *out)
{
    if (max_nodes < 0 || max_nodes > FLAME_GRAPH_MAX_NODES)
        return error_new(PYRO_ERROR_INVALID, "max_nodes must be from 0 to %d",
                         FLAME_GRAPH_MAX_NODES);
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(query_call_tree(store, query, &tree));
    TRY(call_tree_trim(&tree, (size_t)max_nodes ?: FLAME_GRAPH_DEFAULT_NODES));
    *out = (struct flame_graph){0};
    return lay_out(&tree, arena, out);
}
