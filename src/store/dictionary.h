// A dictionary gives ids to the stacks of one tenant's service during one epoch. It only grows, so
// an id keeps its meaning.
//
// Threads: one at a time while it changes; any number of readers.
#pragma once

#include "profile/frames.h"
#include "store/trie.h"

/** Stands for whatever lay in a part of a segment that cannot be read. */
#define FRAME_DAMAGED "[damaged]"

/** In every dictionary, the id of FRAME_DAMAGED as a string, function, location and stack. */
#define DICTIONARY_DAMAGED 1

struct dictionary {
    struct pyro_profile *symbols; // strings, mappings, functions and locations; no samples
    struct frame_names names;     // of those locations
    struct trie stacks;           // keyed by location: a node's id is a stack's id
    struct trie calls;            // keyed by name: the function-level tree
    VEC(uint32_t) call_of_stack;
    bool failed; // it ran out of memory and can gain nothing more; what it has is sound
};

/** `dictionary` must be zeroed. Call dictionary_deinit() after a failure too. */
struct pyro_error *dictionary_init(struct dictionary *dictionary);
void dictionary_deinit(struct dictionary *dictionary);

/** Sets ids[stack] for each stack of `profile` that is `wanted`, cut to `max_depth`. */
struct pyro_error *dictionary_add_stacks(struct dictionary *dictionary,
                                         const struct pyro_profile *profile, const bool *wanted,
                                         size_t max_depth, uint32_t *ids);

/** Names the locations and places the stacks that were appended to `symbols` and `stacks`. */
struct pyro_error *dictionary_index(struct dictionary *dictionary);

static inline size_t dictionary_stack_count(const struct dictionary *dictionary)
{
    return dictionary->call_of_stack.len;
}

/** Returns about how much memory it takes. */
size_t dictionary_bytes(const struct dictionary *dictionary);
