// Adds up the profiles of a query, one dictionary at a time, for whatever the answer is built in.
#pragma once

#include "query/meter.h"
#include "store/dictionary.h"

/** The sum of some profiles that share a dictionary. Valid during the call. */
struct merge_part {
    const struct dictionary *dictionary;
    const int64_t *sums; // by stack, to be rounded
    size_t count;
    struct series_labels labels; // the profiles' values for `split_by`
};

/**
 * Averages are summed in fixed point and rounded once, at the end. What one value loses goes to the
 * next, so that totals are right although most stacks may average less than a half.
 */
struct rounding {
    int64_t scale; // 1 for a plain sum
    int64_t carry;
};

int64_t round_next(struct rounding *rounding, int64_t scaled);

struct merge {
    struct pyro_error *(*on_part)(void *context, const struct merge_part *part);
    void *context;
    struct string_list split_by; // labels that must not differ within a part
};

/** Gives the rounding that the sums need. */
struct pyro_error *merge_run(const struct merge *merge, struct store *store,
                             const struct query *query, struct meter *meter, struct rounding *out);

/** query_call_tree(), with the tree counted as METER_ANSWER. */
struct pyro_error *merge_call_tree(struct store *store, const struct query *query,
                                   struct meter *meter, struct call_tree *tree);

/** Estimates what a tree takes while it is built, ordered and laid out. */
static inline size_t call_tree_peak_bytes(const struct call_tree *tree)
{
    return 128 * tree->nodes.len + answer_bytes_of(&tree->names);
}
