// Pyroscope's two binary forms of stacks and counts. Both list nodes in pre-order: a tree has a
// frame in each node, and a trie any piece of a folded line.
#pragma once

#include "base/buf.h"
#include "profile/call_tree.h"

/**
 * Read into one column, samples/count. No bytes are an empty profile, and invalid UTF-8 is
 * repaired. Bad input is PYRO_ERROR_CORRUPT, with the byte; a small input that stands for a huge
 * profile is PYRO_ERROR_LIMIT.
 */
struct pyro_error *tree_read(const void *data, size_t len, struct pyro_profile **out);
struct pyro_error *trie_read(const void *data, size_t len, struct pyro_profile **out);

/** What the shape of bytes that are one of the two says about which. */
enum tree_guess {
    IS_TREE,
    LIKELY_TREE, // or a trie in which no stack has a second frame
    IS_TRIE,
    TREE_OR_TRIE
};

enum tree_guess tree_guess(const void *data, size_t len);

/** Appends a finished tree, trimmed or not. One whose total is 0 gives no bytes. */
struct pyro_error *tree_write(const struct call_tree *tree, struct buf *out);

/** Appends one column of whole numbers, with the names that folded text has. */
struct pyro_error *trie_write(const struct pyro_profile *profile, size_t column, struct buf *out);
