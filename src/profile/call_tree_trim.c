// Folds the small nodes of a finished call tree into "other", as Pyroscope's flame graphs do.
#include <string.h>

#include "profile/call_tree.h"

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

struct pyro_error *call_tree_threshold(const struct call_tree *tree, size_t max_nodes,
                                       int64_t *threshold)
{
    *threshold = 0;
    size_t count = tree->nodes.len - 1;
    if (count <= max_nodes)
        return NULL;
    AUTO_FREE int64_t *totals = calloc(count, sizeof *totals);
    if (!totals)
        return error_no_memory();
    for (size_t i = 0; i < count; i++)
        totals[i] = tree->nodes.items[i + 1].total;
    qsort(totals, count, sizeof *totals, compare_descending);
    *threshold = totals[max_nodes - 1];
    return NULL;
}

// What becomes of one node of the untrimmed tree.
struct fate {
    int64_t other; // the sum of its children that are trimmed
    uint32_t placed_at;
    bool kept;
};

static void decide_fates(const struct call_tree *tree, int64_t threshold, uint32_t other_name,
                         struct fate *fates)
{
    const struct call_node *nodes = tree->nodes.items;
    for (size_t i = 1; i < tree->nodes.len; i++) {
        struct fate *parent = &fates[nodes[i].parent];
        if (nodes[i].total < threshold)
            parent->other = add_saturating(parent->other, nodes[i].total);
    }
    fates[CALL_TREE_ROOT].kept = true;
    for (size_t i = 1; i < tree->nodes.len; i++) {
        struct fate *parent = &fates[nodes[i].parent];
        if (!parent->kept || nodes[i].total < threshold)
            continue;
        fates[i].kept = nodes[i].name != other_name || !parent->other;
        if (!fates[i].kept)
            parent->other = add_saturating(parent->other, nodes[i].total);
    }
}

struct trimming {
    const struct call_node *nodes;
    struct fate *fates;
    uint32_t other_name;
    struct call_node *out;
    uint32_t out_len;
};

// Ends the subtrees of `node` and its ancestors that are at least `depth` deep.
static void close_subtrees(struct trimming *t, uint32_t node, uint32_t depth)
{
    for (uint32_t open = t->nodes[node].depth + 1; open > depth; open--) {
        const struct fate *fate = &t->fates[node];
        if (fate->other)
            t->out[t->out_len++] =
                (struct call_node){fate->other, fate->other, t->other_name, fate->placed_at, open};
        node = t->nodes[node].parent;
    }
}

static struct pyro_error *trim_below(struct call_tree *tree, int64_t threshold)
{
    if (threshold <= 1) // no total is under 1
        return NULL;
    // Each "other" replaces at least one node, so the tree never grows.
    size_t count = tree->nodes.len;
    AUTO_FREE struct fate *fates = calloc(count, sizeof *fates);
    AUTO_FREE struct call_node *out = calloc(count, sizeof *out);
    uint32_t other_name = call_tree_add_name(tree, FRAME_OTHER, strlen(FRAME_OTHER));
    if (!fates || !out || tree->failed)
        return error_no_memory();
    decide_fates(tree, threshold, other_name, fates);

    struct trimming t = {tree->nodes.items, fates, other_name, out, 1};
    out[CALL_TREE_ROOT] = t.nodes[CALL_TREE_ROOT];
    uint32_t last = CALL_TREE_ROOT;
    for (uint32_t i = 1; i < count; i++) {
        if (!fates[i].kept)
            continue;
        close_subtrees(&t, last, t.nodes[i].depth);
        fates[i].placed_at = t.out_len;
        out[t.out_len] = t.nodes[i];
        out[t.out_len++].parent = fates[t.nodes[i].parent].placed_at;
        last = i;
    }
    close_subtrees(&t, last, 0);
    memcpy(tree->nodes.items, out, t.out_len * sizeof *out);
    tree->nodes.len = t.out_len;
    return NULL;
}

struct pyro_error *call_tree_trim(struct call_tree *tree, size_t max_nodes)
{
    int64_t threshold;
    TRY(call_tree_threshold(tree, max_nodes, &threshold));
    return trim_below(tree, threshold);
}
