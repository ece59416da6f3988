// The sets of stacks that a change can be blamed on, and what each costs on both sides.
#pragma once

#include "query/change/evidence.h"

struct suspect {
    enum finding_scope scope;
    uint32_t function, callee; // names
    uint32_t depth;            // the least at which it occurs

    // In samples, of the stacks that were counted.
    double sums[SIDES];
    double variances[SIDES]; // of those sums, as the slices tell; 0 with only one
};

struct suspects {
    const struct evidence *evidence;
    VEC(struct suspect) all; // a name's self is at twice its id, and its total follows
    struct suspect whole;    // all the stacks that were counted

    struct node_suspects *of_nodes;
    double *values, (*moments)[3];
};

static inline bool suspect_is_novel(const struct suspect *suspect)
{
    return !(suspect->sums[BEFORE] > 0 && suspect->sums[AFTER] > 0);
}

/** `suspects` must be zeroed. */
struct pyro_error *suspects_init(struct suspects *suspects, const struct evidence *evidence);
void suspects_deinit(struct suspects *suspects);

/** Sets every sum and variance, from the stacks that end at the nodes that are `counted`. */
void suspects_count(struct suspects *suspects, const bool *counted);

/** Sets inside[node] to whether its stack is one of a suspect's. */
void suspects_mark(const struct suspects *suspects, const struct suspect *suspect, bool *inside);
