// YAML files as a small tree. Scalars stay text: what reads a value decides what it means.
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum yaml_kind {
    YAML_NULL, // nothing, ~ or null, without quotes
    YAML_TEXT,
    YAML_LIST,
    YAML_MAP
};

/** An alias is the node of its anchor, so one node may have several parents. */
struct yaml_node {
    enum yaml_kind kind;
    size_t line;      // from 1; 0 if it came from no file
    const char *text; // UTF-8; "" unless it is YAML_TEXT

    // Of a list or a map, in the file's order. Merge keys (<<) are already resolved.
    size_t len;
    const struct yaml_node **items;
    const struct yaml_node **keys; // of a map, one for each item: distinct YAML_TEXT nodes
};

/**
 * Reads one document, in any encoding that format/text.h knows, into `arena`. An empty one is a
 * YAML_NULL node. Errors begin with the line. Bad syntax and repeated keys are PYRO_ERROR_CORRUPT;
 * nesting past 64 levels, and aliases that stand for far more than the file, PYRO_ERROR_LIMIT.
 */
struct pyro_error *yaml_read(const void *data, size_t len, struct arena *arena,
                             const struct yaml_node **root);

/** Returns the value under `key`, or NULL if `map` is NULL, is no map or lacks the key. */
const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key);

/** Returns PYRO_ERROR_INVALID, as "line N: <message>". */
NEW_ERROR PRINTF_LIKE(2, 3) struct pyro_error *yaml_fault(const struct yaml_node *node,
                                                          const char *format, ...);

/** Checks the kind of the value called `name`. YAML_NULL passes, as it is an empty one of any. */
struct pyro_error *yaml_expect(const struct yaml_node *node, enum yaml_kind kind, const char *name);

/** Reads true, yes or on, and false, no or off, in any case. YAML_NULL leaves `out` as it is. */
struct pyro_error *yaml_bool(const struct yaml_node *node, const char *name, bool *out);
