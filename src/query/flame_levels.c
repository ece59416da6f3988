#include "query/flame_levels.h"

/** Where things stand on one level of one side, as the nodes are visited in pre-order. */
struct level_cursor {
    int64_t next_x;       // where the next child of the open node above starts
    int64_t previous_end; // of the last node that was placed here
};

static struct pyro_error *allocate_levels(const struct call_tree *tree, size_t per_node,
                                          struct arena *arena, struct flame_graph *graph)
{
    vec_each (node, &tree->nodes)
        graph->level_count = MAX(graph->level_count, (size_t)node->depth + 1);
    graph->levels = arena_array(arena, struct flame_level, graph->level_count);
    int64_t *values = arena_array(arena, int64_t, per_node * tree->nodes.len);
    if (!graph->levels || !values)
        return error_no_memory();
    vec_each (node, &tree->nodes)
        graph->levels[node->depth].len += per_node;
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

// `cursor` is that of the node's level, and is followed by that of the next.
static void place(struct flame_size size, struct level_cursor *cursor, struct flame_level *level)
{
    int64_t x = cursor->next_x;
    level->values[level->len++] = MAX(x - cursor->previous_end, 0); // less only if saturated
    level->values[level->len++] = size.total;
    level->values[level->len++] = size.self;
    cursor->next_x = cursor->previous_end = add_saturating(x, size.total);
    cursor[1].next_x = add_saturating(x, size.self);
}

struct pyro_error *flame_lay_out(const struct call_tree *tree, const struct flame_size *sides,
                                 struct arena *arena, struct flame_graph *out)
{
    size_t side_count = sides ? FLAME_SIDES : 1;
    *out = (struct flame_graph){.total = tree->nodes.items[CALL_TREE_ROOT].total};
    TRY(allocate_levels(tree, 3 * side_count + 1, arena, out));
    size_t per_side = out->level_count + 1;
    AUTO_FREE uint32_t *indexes = calloc(intern_count(&tree->names), sizeof *indexes);
    AUTO_FREE struct level_cursor *cursors = calloc(side_count * per_side, sizeof *cursors);
    if (!indexes || !cursors)
        return error_no_memory();
    TRY(list_names(tree, arena, indexes, &out->names));
    vec_each (node, &tree->nodes) {
        struct flame_level *level = &out->levels[node->depth];
        for (size_t side = 0; side < side_count; side++) {
            struct flame_size size =
                sides ? *sides++ : (struct flame_size){node->total, node->self};
            place(size, &cursors[side * per_side + node->depth], level);
            out->max_self = MAX(out->max_self, size.self);
        }
        level->values[level->len++] = indexes[node->name];
    }
    return NULL;
}
