// Merges stacks from their leaves to their roots. Such a tree has far more nodes than the stacks
// have calls, so only its largest are ever made.
#pragma once

#include "query/query.h"

/** As query_graphs(). */
struct pyro_error *merge_inverted(struct store *store, const struct query *queries, size_t count,
                                  int64_t max_nodes, struct call_tree *trees);
