// What each function of a call tree costs, wherever it is called from.
#pragma once

#include "profile/call_tree.h"

struct function_row {
    const char *name; // lives as long as the tree
    int64_t self;
    int64_t total; // of the stacks that it is in, each counted once however it recurses
};

struct function_table {
    VEC(struct function_row) rows; // by self, then by total, the largest first; then by name
    int64_t total;                 // of the whole tree
};

/** Fills a zeroed table from a finished tree. Do so before trimming the tree. */
struct pyro_error *function_table_init(struct function_table *table, const struct call_tree *tree);
void function_table_deinit(struct function_table *table);

/** Puts rows that were filled in some other way in their order. */
void function_table_sort(struct function_table *table);
