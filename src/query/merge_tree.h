// Merges the profiles of a query into a call tree of function names.
#pragma once

#include "profile/call_tree.h"
#include "query/query.h"

/** Makes a zeroed tree the finished and untrimmed sum. */
struct pyro_error *query_call_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree);
