// Two merges as one flame graph. They are trimmed together: a side that was trimmed alone would
// show its small nodes as missing, and the other side's as new.
#include <string.h>

#include "query/flame_levels.h"
#include "query/merge_trimmed.h"

struct side {
    const struct call_tree *tree;
    uint32_t *in_union; // for each node of `tree`
};

struct diff {
    struct side sides[FLAME_SIDES];
    struct call_tree whole, trimmed; // unions of the sides
};

static void diff_deinit(struct diff *diff)
{
    for (size_t i = 0; i < FLAME_SIDES; i++)
        free(diff->sides[i].in_union);
    call_tree_deinit(&diff->whole);
    call_tree_deinit(&diff->trimmed);
}

static uint32_t add_child_named(struct call_tree *tree, uint32_t parent, const char *name)
{
    return call_tree_add_child(tree, parent, call_tree_add_name(tree, name, strlen(name)));
}

// A node's total in `whole` is that of its larger side.
static struct pyro_error *add_to_whole(struct call_tree *whole, struct side *side)
{
    side->in_union = calloc(side->tree->nodes.len, sizeof *side->in_union);
    if (!side->in_union)
        return error_no_memory();
    for (size_t i = 1; i < side->tree->nodes.len; i++) {
        const struct call_node *node = &side->tree->nodes.items[i];
        side->in_union[i] = add_child_named(whole, side->in_union[node->parent],
                                            call_tree_name(side->tree, node->name));
        int64_t *total = &whole->nodes.items[side->in_union[i]].total;
        *total = MAX(*total, node->total);
    }
    return whole->failed ? error_no_memory() : NULL;
}

// Points `in_union` at the nodes of `trimmed` instead, where whole subtrees may share an "other".
static struct pyro_error *add_to_trimmed(struct diff *diff, struct side *side, int64_t threshold)
{
    AUTO_FREE bool *is_cut = calloc(side->tree->nodes.len, sizeof *is_cut);
    if (!is_cut)
        return error_no_memory();
    call_tree_add_self(&diff->trimmed, CALL_TREE_ROOT, side->tree->nodes.items->self);
    for (size_t i = 1; i < side->tree->nodes.len; i++) {
        const struct call_node *node = &side->tree->nodes.items[i];
        is_cut[i] = diff->whole.nodes.items[side->in_union[i]].total < threshold;
        const char *name = is_cut[i] ? FRAME_OTHER : call_tree_name(side->tree, node->name);
        uint32_t parent = side->in_union[node->parent];
        side->in_union[i] =
            is_cut[node->parent] ? parent : add_child_named(&diff->trimmed, parent, name);
        call_tree_add_self(&diff->trimmed, side->in_union[i], node->self);
    }
    return NULL;
}

// Fills every other one of `sizes`.
static void measure_side(const struct side *side, const struct call_tree *trimmed,
                         const uint32_t *moved_to, struct flame_size *sizes)
{
    for (size_t i = 0; i < side->tree->nodes.len; i++) {
        struct flame_size *size = &sizes[(size_t)FLAME_SIDES * moved_to[side->in_union[i]]];
        size->total = size->self = add_saturating(size->self, side->tree->nodes.items[i].self);
    }
    for (size_t i = trimmed->nodes.len - 1; i > 0; i--) {
        struct flame_size *parent = &sizes[(size_t)FLAME_SIDES * trimmed->nodes.items[i].parent];
        parent->total = add_saturating(parent->total, sizes[FLAME_SIDES * i].total);
    }
}

static struct pyro_error *lay_out(struct diff *diff, struct arena *arena, struct flame_graph *out)
{
    size_t count = diff->trimmed.nodes.len;
    AUTO_FREE uint32_t *moved_to = calloc(count, sizeof *moved_to);
    AUTO_FREE struct flame_size *sizes = calloc(FLAME_SIDES * count, sizeof *sizes);
    if (!moved_to || !sizes)
        return error_no_memory();
    TRY(call_tree_finish_tracking(&diff->trimmed, moved_to));
    for (size_t i = 0; i < FLAME_SIDES; i++)
        measure_side(&diff->sides[i], &diff->trimmed, moved_to, sizes + i);
    TRY(flame_lay_out(&diff->trimmed, sizes, arena, out));
    out->left_total = sizes[0].total;
    out->right_total = sizes[1].total;
    return NULL;
}

static struct pyro_error *unite(const struct call_tree *left, const struct call_tree *right,
                                size_t max_nodes, struct arena *arena, struct flame_graph *out)
{
    AUTO(diff_deinit) struct diff diff = {.sides = {{left}, {right}}};
    TRY(call_tree_init(&diff.whole));
    TRY(call_tree_init(&diff.trimmed));
    for (size_t i = 0; i < FLAME_SIDES; i++)
        TRY(add_to_whole(&diff.whole, &diff.sides[i]));
    int64_t threshold;
    TRY(call_tree_threshold(&diff.whole, max_nodes, &threshold));
    for (size_t i = 0; i < FLAME_SIDES; i++)
        TRY(add_to_trimmed(&diff, &diff.sides[i], threshold));
    return lay_out(&diff, arena, out);
}

struct pyro_error *flame_diff_of_trees(const struct call_tree *left, const struct call_tree *right,
                                       int64_t max_nodes, struct arena *arena,
                                       struct flame_graph *out)
{
    TRY(query_check_max_nodes(max_nodes));
    return unite(left, right, (size_t)max_nodes ?: FLAME_GRAPH_DEFAULT_NODES, arena, out);
}

static void trees_deinit(struct call_tree (*trees)[FLAME_SIDES])
{
    for (size_t i = 0; i < FLAME_SIDES; i++)
        call_tree_deinit(&(*trees)[i]);
}

struct pyro_error *query_flame_diff(struct store *store, const struct query *left,
                                    const struct query *right, int64_t max_nodes,
                                    struct arena *arena, struct flame_graph *out)
{
    AUTO(trees_deinit) struct call_tree trees[FLAME_SIDES] = {0};
    TRY(merge_trimmed(store, (struct query[]){*left, *right}, FLAME_SIDES, max_nodes, false,
                      trees));
    return unite(&trees[0], &trees[1], SIZE_MAX, arena, out);
}
