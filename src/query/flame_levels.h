// Lays a call tree out in the levels of a flame graph.
#pragma once

#include "query/query.h"

enum {
    FLAME_SIDES = 2 // of a diff
};

struct flame_size {
    int64_t total, self;
};

/** The tree must be finished. `sides` is NULL, or for a diff each node's left and right size. */
struct pyro_error *flame_lay_out(const struct call_tree *tree, const struct flame_size *sides,
                                 struct arena *arena, struct flame_graph *out);
