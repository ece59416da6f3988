#include "store/trie.h"

#include "base/hash.h"
#include "base/prefault.h"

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

void trie_seal(struct trie *trie)
{
    free(TAKE(trie->slots));
    trie->slot_count = 0;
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

static bool needs_slot(const struct trie *trie, uint32_t id)
{
    return trie->nodes.items[id].parent != id - 1;
}

static bool grow(struct trie *trie)
{
    size_t count = 64;
    while (count <= 2 * trie->slots_used)
        count *= 2;
    trie_seal(trie);
    trie->slots = calloc_prefaulted(count, sizeof *trie->slots);
    if (!trie->slots)
        return false;
    trie->slot_count = count;
    for (uint32_t id = 1; id < trie->nodes.len; id++)
        if (needs_slot(trie, id))
            *probe(trie, trie->nodes.items[id]) = id;
    return true;
}

uint32_t trie_find_or_add(struct trie *trie, struct trie_node node)
{
    uint32_t id = (uint32_t)trie->nodes.len;
    if (id >= INT32_MAX)
        return TRIE_NONE;
    if (node.parent == id - 1) // which has no child yet
        return vec_push(&trie->nodes, node) ? id : TRIE_NONE;
    if (2 * trie->slots_used >= trie->slot_count && !grow(trie))
        return TRIE_NONE;
    uint32_t *slot = probe(trie, node);
    if (*slot)
        return *slot;
    if (!vec_push(&trie->nodes, node))
        return TRIE_NONE;
    trie->slots_used++;
    return *slot = id;
}
