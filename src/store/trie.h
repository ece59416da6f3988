// Numbers the paths of a tree, in about 12 bytes a node. Node 0 is the root, and a parent's id is
// always lower than its children's.
#pragma once

#include "base/vec.h"

#define TRIE_NONE UINT32_MAX

struct trie_node {
    uint32_t parent, key;
};

struct trie {
    VEC(struct trie_node) nodes;
    uint32_t *slots; // the nodes that do not directly follow their parent; 0 is a free slot
    size_t slot_count, slots_used;
};

/** Gives a zeroed trie its root. False when out of memory. */
MUST_USE bool trie_init(struct trie *trie);
void trie_deinit(struct trie *trie);

uint32_t trie_find_or_add(struct trie *trie, struct trie_node node);

/** Returns the child of `parent` that has `key`, adding it if it is new. TRIE_NONE on failure. */
static inline uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key)
{
    // A path is added in one go, so most nodes directly follow their parent.
    const struct trie_node *next = &trie->nodes.items[parent + 1];
    if (parent + 1 < trie->nodes.len && next->parent == parent && next->key == key)
        return parent + 1;
    return trie_find_or_add(trie, (struct trie_node){parent, key});
}

/** Frees what only adding needs. */
void trie_seal(struct trie *trie);

static inline size_t trie_bytes(const struct trie *trie)
{
    return trie->nodes.len * sizeof *trie->nodes.items + trie->slot_count * sizeof *trie->slots;
}
