#include "store/dictionary.h"

#include <string.h>

#include "store/location_copier.h"

struct pyro_error *dictionary_init(struct dictionary *dictionary)
{
    TRY(profile_create(&dictionary->symbols));
    uint32_t damaged =
        profile_add_named_location(dictionary->symbols, FRAME_DAMAGED, strlen(FRAME_DAMAGED));
    if (!trie_init(&dictionary->stacks) || !trie_init(&dictionary->calls) ||
        !vec_push(&dictionary->call_of_stack, 0) ||
        !vec_push(&dictionary->stacks.nodes, (struct trie_node){.key = damaged}))
        return error_no_memory();
    TRY(frame_names_init(&dictionary->names, dictionary->symbols));
    return dictionary_index(dictionary);
}

void dictionary_deinit(struct dictionary *dictionary)
{
    frame_names_deinit(&dictionary->names);
    profile_destroy(TAKE(dictionary->symbols));
    trie_deinit(&dictionary->stacks);
    trie_deinit(&dictionary->calls);
    vec_deinit(&dictionary->call_of_stack);
}

static struct pyro_error *place_new_stacks(struct dictionary *dictionary)
{
    const struct frame_names *names = &dictionary->names;
    for (size_t id = dictionary->call_of_stack.len; id < dictionary->stacks.nodes.len; id++) {
        struct trie_node stack = dictionary->stacks.nodes.items[id];
        uint32_t call = dictionary->call_of_stack.items[stack.parent];
        const size_t *start = &names->starts.items[stack.key];
        for (size_t at = start[0]; at < start[1] && call != TRIE_NONE; at++)
            call = trie_child(&dictionary->calls, call, names->of_locations.items[at]);
        if (call == TRIE_NONE || !vec_push(&dictionary->call_of_stack, call))
            return error_no_memory();
    }
    return NULL;
}

struct pyro_error *dictionary_index(struct dictionary *dictionary)
{
    if (dictionary->failed)
        return error_no_memory();
    dictionary->failed = true; // unless all of this succeeds
    TRY(profile_error(dictionary->symbols));
    TRY(frame_names_extend(&dictionary->names));
    TRY(place_new_stacks(dictionary));
    dictionary->failed = false;
    return NULL;
}

static uint32_t add_stack(struct dictionary *dictionary, struct location_copier *copier,
                          uint32_t stack, size_t max_depth)
{
    size_t depth;
    const uint32_t *locations = profile_stack(copier->from, stack, &depth);
    uint32_t node = 0;
    if (depth > max_depth) {
        depth = max_depth;
        node = trie_child(
            &dictionary->stacks, node,
            profile_add_named_location(copier->to, FRAME_TRUNCATED, strlen(FRAME_TRUNCATED)));
    }
    while (depth-- > 0 && node != TRIE_NONE)
        node = trie_child(&dictionary->stacks, node, location_copy(copier, locations[depth]));
    return node;
}

struct pyro_error *dictionary_add_stacks(struct dictionary *dictionary,
                                         const struct pyro_profile *profile, const bool *wanted,
                                         size_t max_depth, uint32_t *ids)
{
    AUTO(location_copier_deinit) struct location_copier copier = {0};
    TRY(location_copier_init(&copier, profile, dictionary->symbols));
    for (uint32_t stack = 0; stack < intern_count(&profile->stacks); stack++) {
        if (wanted[stack] && !dictionary->failed) {
            ids[stack] = add_stack(dictionary, &copier, stack, max_depth);
            dictionary->failed = ids[stack] == TRIE_NONE;
        }
    }
    return dictionary_index(dictionary);
}

static size_t intern_bytes(const struct intern *table)
{
    size_t padding = 8 * table->keys.len;
    return table->key_bytes + padding + table->keys.cap * sizeof *table->keys.items +
           table->slot_count * sizeof *table->slots;
}

size_t dictionary_bytes(const struct dictionary *dictionary)
{
    const struct pyro_profile *symbols = dictionary->symbols;
    const struct frame_names *names = &dictionary->names;
    size_t fixed = 12 << 10; // the structs, and the first block of each table's arena
    return fixed + intern_bytes(&symbols->strings) + intern_bytes(&symbols->mappings) +
           intern_bytes(&symbols->functions) + intern_bytes(&symbols->locations) +
           intern_bytes(&names->names) + names->of_locations.cap * sizeof(uint32_t) +
           names->starts.cap * sizeof(size_t) + trie_bytes(&dictionary->stacks) +
           trie_bytes(&dictionary->calls) + dictionary->call_of_stack.cap * sizeof(uint32_t);
}
