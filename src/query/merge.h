// Adds up the profiles of a query, a bundle on each core, for whatever the answer is built in.
#pragma once

#include "query/selection.h"
#include "store/call_table.h"

/**
 * Averages are summed exactly, and divided and rounded once, at the end. What one value loses goes
 * to the next, so that totals are right although most stacks may average less than a half.
 */
struct rounding {
    int64_t scale; // 1 for a plain sum
    int64_t carry;
};

int64_t round_next(struct rounding *rounding, int64_t scaled);

/** What a merge has to read, in parts. */
struct merge_plan {
    const struct query *query;
    struct meter *meter;
    struct selection selection;
    VEC(size_t) part_ends;    // in its profiles
    struct rounding rounding; // that the sums need
};

/** Fills a zeroed plan. `split_by` has labels that must not differ within a part. */
struct pyro_error *merge_plan_make(struct merge_plan *plan, struct store *store,
                                   const struct query *query, struct meter *meter,
                                   struct string_list split_by);
void merge_plan_deinit(struct merge_plan *plan);

/** The sum of some profiles of one bundle. Valid during the call. */
struct merge_part {
    size_t index;
    struct series_labels labels; // the profiles' values for `split_by`

    // As was asked.
    const struct dictionary *dictionary;
    const struct call_table *calls;
    const int64_t *sums;          // by stack
    struct buf *summary;          // a packed tree to take, in place of all those; or NULL
    struct sample_reader *reader; // of the sums
};

enum part_wish {
    PART_SUMMARY, // if the part has one
    PART_SUMS,
    PART_SKIPPED,
};

struct merge {
    struct pyro_error *(*on_part)(void *context, const struct merge_part *part);
    void *context;
    bool wants_lines; // a dictionary in place of the calls

    /** One for each part. With them, on_part runs on several threads at once; else in order. */
    const enum part_wish *wishes;
};

struct pyro_error *merge_run(struct merge_plan *plan, const struct merge *merge);

/** Adds a merge to a tree that is not finished. Its values are to be divided as *rounding says. */
struct pyro_error *merge_into_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree, struct rounding *rounding);

/** Rounds the values of a finished tree, if they need that. */
struct pyro_error *round_tree(struct call_tree *tree, struct rounding rounding);

/** Estimates what a tree takes while it is built, ordered and laid out. */
static inline size_t call_tree_peak_bytes(const struct call_tree *tree)
{
    return 128 * tree->nodes.len + answer_bytes_of(&tree->names);
}
