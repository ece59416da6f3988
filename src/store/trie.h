// Numbers the paths of a tree, in 16 to 24 bytes a node. Node 0 is the root, and a parent's id is
// always lower than its children's.
#pragma once

#include "base/vec.h"

#define TRIE_NONE UINT32_MAX

struct trie_node {
    uint32_t parent, key;
};

struct trie {
    VEC(struct trie_node) nodes;
    uint32_t *slots; // node ids; 0 is a free slot, as the root is no one's child
    size_t slot_count;
};

/** Gives a zeroed trie its root. False when out of memory. */
MUST_USE bool trie_init(struct trie *trie);
void trie_deinit(struct trie *trie);

/** Returns the child of `parent` that has `key`, adding it if it is new. TRIE_NONE on failure. */
uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key);

static inline size_t trie_bytes(const struct trie *trie)
{
    return trie->nodes.cap * sizeof *trie->nodes.items + trie->slot_count * sizeof *trie->slots;
}
