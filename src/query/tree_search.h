// Finds the largest nodes of the sum of some packed trees, and reads only those and their children.
// The trees may be of two sides, and a node's size is then that of its larger side.
#pragma once

#include "query/flame_levels.h"
#include "query/largest.h"
#include "query/meter.h"
#include "store/packed_tree.h"

typedef VEC(struct node_place) node_place_list;

/** Set the first four fields of a zeroed one. */
struct tree_search {
    size_t max_nodes;
    struct meter *meter;
    int64_t scales[FLAME_SIDES]; // by which a side's totals are divided to compare them
    bool is_by_share;            // in place of those, scales that make the sides equal

    VEC(struct searched_tree) trees;
    struct intern names;
    VEC(struct found_node) nodes;
    node_place_list places;
    VEC(struct sized_node) pending; // a heap, the largest first
    struct largest largest;

    // Of the node in hand.
    VEC(struct found_node) children;
    node_place_list child_places;
    VEC(uint32_t) child_of_name; // an index, plus 1
};

static inline void scales_by_share(const int64_t totals[FLAME_SIDES], int64_t scales[FLAME_SIDES])
{
    int64_t least = MIN(totals[0], totals[1]);
    for (size_t side = 0; side < FLAME_SIDES; side++)
        scales[side] = least ? totals[side] / least : 1;
}

void tree_search_deinit(struct tree_search *search);

/** The bytes must outlive the search. Trees are numbered as they are added. */
struct pyro_error *tree_search_add(struct tree_search *search, size_t side,
                                   const struct buf *packed);

struct pyro_error *tree_search_run(struct tree_search *search);

/** Whether the search came to a node that is cut in this tree, so that its result is wrong. */
bool tree_search_lacks(const struct tree_search *search, size_t tree);

/** Makes a zeroed tree the finished and trimmed sum of a side. */
struct pyro_error *tree_search_result(const struct tree_search *search, size_t side,
                                      struct call_tree *out);
