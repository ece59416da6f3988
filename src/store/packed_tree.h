// A tree of function names with totals, in a form that is read from the root down, and only as far
// as is needed. A block's summary is such a tree, with its small nodes cut off.
#pragma once

#include "store/call_table.h"

/**
 * Appends the tree of sums[stack]. Unless `most_nodes` is 0, what lies below all but at most so
 * many of the largest nodes is cut.
 */
struct pyro_error *packed_tree_write(const struct call_table *table, const int64_t *sums,
                                     size_t most_nodes, struct buf *out);

/** Appends a packed tree with `scale` times its totals. */
void packed_tree_scale(struct reader packed, uint32_t scale, struct buf *out);

struct packed_tree {
    VEC(const char *) names;
    int64_t unit;
    struct reader root; // a list of one node
};

/** Fills a zeroed tree, which points into the bytes. */
struct pyro_error *packed_tree_open(struct packed_tree *tree, struct reader bytes);
void packed_tree_deinit(struct packed_tree *tree);

struct packed_node {
    uint32_t name;
    int64_t total;
    struct reader children;
    bool is_cut; // it has children, which are not there
};

/** Reads the next node of a list. False at its end, and if it is malformed. */
ALWAYS_INLINE bool packed_tree_next(const struct packed_tree *tree, struct reader *list,
                                    struct packed_node *out)
{
    if (!reader_left(list))
        return false;
    uint64_t name = read_uleb(list);
    if (__builtin_mul_overflow(read_uleb(list), tree->unit, &out->total))
        out->total = INT64_MAX;
    uint64_t below = read_uleb(list);
    out->name = (uint32_t)name;
    out->is_cut = below == 1;
    out->children = read_sub(list, out->is_cut ? 0 : below);
    list->failed |= name >= tree->names.len;
    return !list->failed;
}
