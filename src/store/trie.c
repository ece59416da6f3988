#include "store/trie.h"

#include "base/hash.h"

bool trie_init(struct trie *trie)
{
    return vec_push(&trie->nodes, (struct trie_node){0});
}

void trie_deinit(struct trie *trie)
{
    vec_deinit(&trie->nodes);
    free(trie->slots);
    *trie = (struct trie){0};
}

// Returns the node's slot, or the free slot where it belongs.
static uint32_t *probe(const struct trie *trie, struct trie_node node)
{
    size_t mask = trie->slot_count - 1;
    for (size_t at = hash_u64((uint64_t)node.parent << 32 | node.key);; at++) {
        uint32_t *slot = &trie->slots[at & mask];
        const struct trie_node *there = &trie->nodes.items[*slot];
        if (!*slot || (there->parent == node.parent && there->key == node.key))
            return slot;
    }
}

static bool grow(struct trie *trie)
{
    size_t count = 64;
    while (count <= 2 * trie->nodes.len)
        count *= 2;
    uint32_t *slots = trie->nodes.len < INT32_MAX ? calloc(count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(trie->slots);
    trie->slots = slots;
    trie->slot_count = count;
    for (uint32_t id = 1; id < trie->nodes.len; id++)
        *probe(trie, trie->nodes.items[id]) = id;
    return true;
}

uint32_t trie_child(struct trie *trie, uint32_t parent, uint32_t key)
{
    if (2 * trie->nodes.len >= trie->slot_count && !grow(trie))
        return TRIE_NONE;
    struct trie_node node = {parent, key};
    uint32_t *slot = probe(trie, node);
    if (!*slot) {
        if (!vec_push(&trie->nodes, node))
            return TRIE_NONE;
        *slot = (uint32_t)trie->nodes.len - 1;
    }
    return *slot;
}
