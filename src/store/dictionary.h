// A dictionary gives ids to the stacks of one bundle. It only grows, so an id keeps its meaning.
//
// Threads: one at a time while it changes; any number of readers.
#pragma once

#include "profile/profile.h"
#include "store/recall.h"
#include "store/trie.h"

/** Stands for whatever lay in a part of a file that cannot be read. */
#define FRAME_DAMAGED "[damaged]"

/** In every dictionary, the id of FRAME_DAMAGED as a string, function, location, node and stack. */
#define DICTIONARY_DAMAGED 1

struct dictionary {
    struct pyro_profile *symbols; // strings, mappings, functions and locations; no samples
    struct trie stacks;           // keyed by location

    /** A block numbers only the stacks that have values. While this is empty, nodes are stacks. */
    VEC(uint32_t) node_of_stack;
    struct recall recent_locations, recent_stacks; // of uploads
    bool failed; // it ran out of memory and can gain nothing more; what it has is sound
};

/** `dictionary` must be zeroed. Call dictionary_deinit() after a failure too. */
struct pyro_error *dictionary_init(struct dictionary *dictionary);

/** Leaves it zeroed. */
void dictionary_deinit(struct dictionary *dictionary);

/** Sets ids[stack] for each stack of `profile` that is `wanted`, cut to `max_depth`. */
struct pyro_error *dictionary_add_stacks(struct dictionary *dictionary,
                                         const struct pyro_profile *profile, const bool *wanted,
                                         size_t max_depth, uint32_t *ids);

static inline size_t dictionary_stack_count(const struct dictionary *dictionary)
{
    return dictionary->node_of_stack.len ?: dictionary->stacks.nodes.len;
}

static inline uint32_t dictionary_node(const struct dictionary *dictionary, size_t stack)
{
    return dictionary->node_of_stack.len ? dictionary->node_of_stack.items[stack] : (uint32_t)stack;
}

/**
 * Returns, for each node, whether it is on a stack whose sum is not 0. NULL `sums` mean all stacks.
 * The caller frees the result, which is NULL when out of memory.
 */
bool *dictionary_used_nodes(const struct dictionary *dictionary, const int64_t *sums);

/** Returns the build id whose symbols could name a location that lacks a name, or else 0. */
uint32_t location_awaits_build_id(const struct pyro_profile *symbols, uint32_t location);

/** These return about how much memory it takes. */
size_t dictionary_bytes(const struct dictionary *dictionary);
size_t intern_bytes(const struct intern *table);
