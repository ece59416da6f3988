// A dictionary's stacks as a tree of function names, which is what a flame graph sums.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "profile/frames.h"
#include "store/dictionary.h"

/** Calls are numbered in pre-order, from the root. */
struct call_table {
    size_t count, stack_count, name_count;
    uint32_t *parents, *names; // of each call
    uint32_t *call_of_stack;
    const char **texts; // of each name
    struct arena arena;
};

/** Fills a zeroed table for the stacks whose sum is not 0, or with NULL for all. */
struct pyro_error *call_table_build(struct call_table *table, const struct dictionary *dictionary,
                                    const int64_t *sums, struct frame_renamer renamer);

/**
 * Fills a zeroed table with another tree over the stacks and names of `from`, which must outlive
 * it. Each call's stacks go to node_of_call[call].
 */
struct pyro_error *call_table_reshape(struct call_table *table, const struct call_table *from,
                                      const struct trie *calls, const uint32_t *node_of_call);

/** Leaves it zeroed. */
void call_table_deinit(struct call_table *table);

void call_table_encode(const struct call_table *table, struct buf *out);

/** Fills a zeroed table. */
struct pyro_error *call_table_decode(struct call_table *table, struct reader encoded);

/** Returns each call's own part of sums[stack], for the caller to free. NULL when out of memory. */
int64_t *call_table_selves(const struct call_table *table, const int64_t *sums);

/** Turns such selves into totals. */
void call_table_add_up(const struct call_table *table, int64_t *values);
