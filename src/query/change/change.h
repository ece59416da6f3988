// Says what accounts for the difference between two sets of profiles. docs/changes.md gives the
// method.
//
// Ownership: results live in the `arena` that is passed in.
#pragma once

#include "query/query.h"

enum {
    BEFORE,
    AFTER,
    SIDES
};

/** Which of a function's stacks a finding is about. */
enum finding_scope {
    FINDING_SELF,  // those that end in it
    FINDING_TOTAL, // all that it is in
    FINDING_CALL,  // those in which it calls `callee`
};

enum novelty {
    CODE_ON_BOTH_SIDES,
    CODE_NEW,
    CODE_REMOVED
};

/** A label's value that has far more of a finding's change than of the cost. */
struct change_place {
    struct series_label label;
    double share_of_change, share_of_cost;
};

struct finding {
    const char *function;
    const char *caller; // through which most of the change comes, or ""
    const char *callee;
    enum finding_scope scope;
    enum novelty novelty;
    double costs[SIDES];
    double expected; // afterwards, had it changed as the rest did
    double share;    // what it has beyond that, as a part of the expected total; may be negative
    double score;    // in standard deviations
    bool is_significant;
    struct change_place *places;
    size_t place_count;
};

struct change {
    const char *sample_type, *unit;
    double totals[SIDES];
    size_t replicates[SIDES]; // from which the variation is known
    size_t instances[SIDES];  // 0 for files

    double scale;  // by which the cost of unchanged code is multiplied
    double growth; // the same for equal amounts of profiling
    bool growth_is_significant;
    const char *grown_under; // the function that all of that lies under, or ""

    double load;     // the ratio of the requests, or 0 if they are not known
    double slowdown; // of all code per request, as a part; 0 unless it is significant

    struct finding *findings; // the significant first, increases before decreases
    size_t finding_count;
    double regression; // the significant increases, as a part of the expected total
    struct string_list summary;
};

/** `requests` is how many each side served, or zeros. */
struct pyro_error *change_of_queries(struct store *store, const struct query queries[SIDES],
                                     const double requests[SIDES], struct arena *arena,
                                     struct change *out);

/** One or more runs of a program. */
struct run_list {
    struct pyro_profile *const *items;
    size_t len;
};

/** Without a `sample_type` it takes the default of the first run afterwards. */
struct pyro_error *change_of_runs(const struct run_list runs[SIDES], const char *sample_type,
                                  const double requests[SIDES], struct arena *arena,
                                  struct change *out);

/** One side of a comparison. */
struct window {
    const char *selector;
    int64_t start_ms, end_ms; // inclusive
};

/**
 * Chooses what to compare, for a query with one selector: what lies on both sides of a moment such
 * as a deploy, or with an `at_ms` of 0, its range and the calm before that.
 */
struct pyro_error *change_choose_windows(struct store *store, const struct query *query,
                                         int64_t at_ms, struct arena *arena,
                                         struct window out[SIDES]);
