// Merges profiles into no more of a call tree than a flame graph shows. Each part of the merge is a
// packed tree, and those are searched together from the root, the largest nodes first.
#pragma once

#include "query/query.h"

/**
 * Makes each zeroed tree the merge of its query, as call_tree_trim() would leave that. Two trees
 * are trimmed alike, by the larger side of each node, as a value or as a share of its tree.
 * `max_nodes` is as for query_flame_graph().
 */
struct pyro_error *merge_trimmed(struct store *store, const struct query *queries, size_t count,
                                 int64_t max_nodes, bool is_by_share, struct call_tree *trees);
