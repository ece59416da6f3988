#include "store/dictionary.h"

#include <string.h>

#include "profile/frames.h"

struct pyro_error *dictionary_init(struct dictionary *dictionary)
{
    TRY(profile_create(&dictionary->symbols));
    uint32_t damaged =
        profile_add_named_location(dictionary->symbols, FRAME_DAMAGED, strlen(FRAME_DAMAGED));
    if (!trie_init(&dictionary->stacks) ||
        !vec_push(&dictionary->stacks.nodes, (struct trie_node){.key = damaged}))
        return error_no_memory();
    return profile_error(dictionary->symbols);
}

void dictionary_deinit(struct dictionary *dictionary)
{
    profile_destroy(dictionary->symbols);
    trie_deinit(&dictionary->stacks);
    vec_deinit(&dictionary->node_of_stack);
    recall_deinit(&dictionary->recent_locations);
    recall_deinit(&dictionary->recent_stacks);
    *dictionary = (struct dictionary){0};
}

bool *dictionary_used_nodes(const struct dictionary *dictionary, const int64_t *sums)
{
    const struct trie_node *nodes = dictionary->stacks.nodes.items;
    bool *is_used = calloc(dictionary->stacks.nodes.len, sizeof *is_used);
    if (!is_used)
        return NULL;
    for (size_t stack = 0; stack < dictionary_stack_count(dictionary); stack++)
        is_used[dictionary_node(dictionary, stack)] |= !sums || sums[stack];
    for (size_t node = dictionary->stacks.nodes.len - 1; node > 0; node--)
        is_used[nodes[node].parent] |= is_used[node];
    return is_used;
}

// Our own profiler calls such a frame by its file and its function's address.
static bool lacks_name(const struct pyro_profile *symbols, const struct location *location)
{
    if (!location->line_count)
        return true;
    const struct function *function =
        profile_function(symbols, location->lines[location->line_count - 1].function);
    uint32_t name = function->name ?: function->system_name;
    return !name || frame_is_unnamed(profile_string(symbols, name));
}

uint32_t location_awaits_build_id(const struct pyro_profile *symbols, uint32_t id)
{
    const struct location *location = profile_location(symbols, id);
    uint32_t build_id = profile_mapping(symbols, location->mapping)->build_id;
    return build_id && lacks_name(symbols, location) ? build_id : 0;
}

size_t intern_bytes(const struct intern *table)
{
    size_t padding = 8 * table->keys.len;
    return table->key_bytes + padding + table->keys.cap * sizeof *table->keys.items +
           table->slot_count * sizeof *table->slots;
}

size_t dictionary_bytes(const struct dictionary *dictionary)
{
    const struct pyro_profile *symbols = dictionary->symbols;
    size_t fixed = 12 << 10; // the structs, and the first block of each table's arena
    return fixed + intern_bytes(&symbols->strings) + intern_bytes(&symbols->mappings) +
           intern_bytes(&symbols->functions) + intern_bytes(&symbols->locations) +
           trie_bytes(&dictionary->stacks) + dictionary->node_of_stack.cap * sizeof(uint32_t) +
           recall_bytes(&dictionary->recent_locations) + recall_bytes(&dictionary->recent_stacks);
}
