// A call tree of function names, which is what a flame graph draws.
//
// Add to it, call call_tree_finish(), perhaps trim it, then read `nodes` from first to last.
// Nothing here recurses, so any depth is safe. Running out of memory while adding sticks: the call
// returns 0, and call_tree_finish() reports it.
#pragma once

#include "base/map.h"
#include "profile/frames.h"

/** The root's index in `nodes`, and the id of its name, "total". */
#define CALL_TREE_ROOT 0

/** The name of the leaf that stands for trimmed nodes. */
#define FRAME_OTHER "other"

struct call_node {
    int64_t self;
    int64_t total;   // self and all descendants; set by call_tree_finish()
    uint32_t name;   // an id in `names`
    uint32_t parent; // an index in `nodes`, lower than this node's; the root is its own parent
    uint32_t depth;  // the root's is 0
};

struct call_tree {
    struct intern names;
    VEC(struct call_node) nodes;
    struct map children; // from parent and name to node, until the tree is finished
    bool failed;
};

/** Makes a zeroed tree one that has only its root. */
struct pyro_error *call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);

/** Makes a zeroed tree the finished tree of one column. */
struct pyro_error *call_tree_of_profile(struct call_tree *tree, const struct pyro_profile *profile,
                                        size_t column);

struct pyro_error *call_tree_of_renamed(struct call_tree *tree, const struct pyro_profile *profile,
                                        size_t column, struct frame_renamer renamer);

/** Adds a sample for each node that has a self value, to a profile of one type. */
struct pyro_error *call_tree_to_samples(const struct call_tree *tree, struct pyro_profile *profile);

/** Returns the id of a name, copying it if it is new. */
uint32_t call_tree_add_name(struct call_tree *tree, const char *name, size_t len);

/** Returns the index of the child of `parent` that has this name id, adding it if it is new. */
uint32_t call_tree_add_child(struct call_tree *tree, uint32_t parent, uint32_t name);

/** Adds to a node's self value. Sums saturate. A negative value has no width, and is left out. */
void call_tree_add_self(struct call_tree *tree, uint32_t node, int64_t value);

/** Adds to the self value of the node that these name ids lead to from the root. */
void call_tree_add_path(struct call_tree *tree, const uint32_t *names, size_t depth, int64_t value);

/**
 * Sets totals, drops the nodes whose total is 0 (never the root), and puts `nodes` in pre-order,
 * with siblings in byte order of name. Earlier node indexes are void, and no more may be added.
 */
struct pyro_error *call_tree_finish(struct call_tree *tree);

/** As call_tree_finish(), and sets moved_to[former index], which is 0 for a node that is dropped.
 */
struct pyro_error *call_tree_finish_tracking(struct call_tree *tree, uint32_t *moved_to);

/**
 * Gives the max_nodes-th largest total below the root, or 0 if there are no more nodes than that.
 * Totals must be set, and `max_nodes` must not be 0.
 */
struct pyro_error *call_tree_threshold(const struct call_tree *tree, size_t max_nodes,
                                       int64_t *threshold);

/**
 * Trims to about `max_nodes`, and ties survive. Smaller children become one extra leaf,
 * FRAME_OTHER, which comes last among its siblings and absorbs a sibling of that name. Totals do
 * not change.
 */
struct pyro_error *call_tree_trim(struct call_tree *tree, size_t max_nodes);

static inline const char *call_tree_name(const struct call_tree *tree, uint32_t name)
{
    return intern_data(&tree->names, name);
}
