// Both sides' stacks in one tree, with their values in each of some slices: stretches of time, or
// runs. The differences between a side's slices tell what chance can do.
#pragma once

#include "query/change/change.h"

struct reading {
    double value;
    uint32_t node;
};

struct slice {
    size_t side;
    size_t first, end; // its readings
    double extent;     // how much profiling it holds: seconds of one instance, or 1
};

struct evidence {
    struct call_tree tree;
    VEC(struct reading) readings;
    VEC(struct slice) slices;

    double quantum; // what one sample is worth
    double extents[SIDES];
    double divisors[SIDES]; // that turn sums into what is reported

    /** Runs may be of equal work or of equal length. This is the ratio of their lengths, or 0. */
    double length_ratio;
    bool is_of_runs;
};

/** These fill a zeroed one, and what `change` says of the sides. */
struct pyro_error *evidence_of_queries(struct evidence *evidence, struct store *store,
                                       const struct query queries[SIDES], struct arena *arena,
                                       struct change *change);
struct pyro_error *evidence_of_runs(struct evidence *evidence, const struct run_list runs[SIDES],
                                    const char *sample_type, struct arena *arena,
                                    struct change *change);
void evidence_deinit(struct evidence *evidence);
