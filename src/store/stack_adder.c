// Gives an upload's stacks their ids in a dictionary. Most of them, and nearly all their locations,
// were in some upload a moment ago, so their fingerprints are looked up first.
#include <string.h>

#include "store/dictionary.h"
#include "store/location_copier.h"

enum {
    LOOK_AHEAD = 16
};

struct adder {
    struct dictionary *dictionary;
    const struct pyro_profile *profile;
    struct location_copier copier;
    struct fingerprint *functions, *mappings, *locations, *stacks; // by the profile's ids
    struct arena arena;
    VEC(uint32_t) stack; // the dictionary's locations
};

static void adder_deinit(struct adder *adder)
{
    location_copier_deinit(&adder->copier);
    arena_deinit(&adder->arena);
    vec_deinit(&adder->stack);
}

static struct fingerprint combine(struct fingerprint a, struct fingerprint b, uint64_t number)
{
    uint64_t words[] = {a.low, a.high, b.low, b.high, number};
    return fingerprint_of(words, sizeof words);
}

static struct fingerprint print_location(const struct adder *adder, const struct location *location)
{
    uint64_t offset =
        location_file_offset(location, profile_mapping(adder->profile, location->mapping));
    struct fingerprint print = adder->mappings[location->mapping];
    print.low += offset;
    for (size_t i = 0; i < location->line_count; i++)
        print =
            combine(print, adder->functions[location->lines[i].function], location->lines[i].line);
    return location->line_count ? print : fingerprint_of(&print, sizeof print);
}

static bool take_fingerprints(struct adder *adder)
{
    const struct pyro_profile *from = adder->profile;
    size_t size = sizeof(struct fingerprint);
    struct fingerprint *strings = arena_alloc(&adder->arena, intern_count(&from->strings) * size);
    adder->functions = arena_alloc(&adder->arena, intern_count(&from->functions) * size);
    adder->mappings = arena_alloc(&adder->arena, intern_count(&from->mappings) * size);
    adder->locations = arena_alloc(&adder->arena, intern_count(&from->locations) * size);
    adder->stacks = arena_alloc(&adder->arena, intern_count(&from->stacks) * size);
    if (!strings || !adder->functions || !adder->mappings || !adder->locations || !adder->stacks)
        return false;
    for (uint32_t id = 0; id < intern_count(&from->strings); id++)
        strings[id] = fingerprint_of(profile_string(from, id), intern_len(&from->strings, id));
    for (uint32_t id = 0; id < intern_count(&from->mappings); id++) {
        const struct mapping *mapping = profile_mapping(from, id);
        adder->mappings[id] = combine(strings[mapping->file], strings[mapping->build_id], 0);
    }
    for (uint32_t id = 0; id < intern_count(&from->functions); id++) {
        const struct function *function = profile_function(from, id);
        struct fingerprint print =
            combine(strings[function->name], strings[function->file], function->start_line);
        adder->functions[id] =
            function->system_name ? combine(print, strings[function->system_name], 0) : print;
    }
    for (uint32_t id = 0; id < intern_count(&from->locations); id++)
        adder->locations[id] = print_location(adder, profile_location(from, id));
    return true;
}

static void recall_locations(struct adder *adder)
{
    const struct recall *recall = &adder->dictionary->recent_locations;
    uint32_t count = intern_count(&adder->profile->locations);
    for (uint32_t id = 0; id < count; id++) {
        recall_prefetch(recall, adder->locations[MIN(id + LOOK_AHEAD, count - 1)]);
        adder->copier.locations[id] = recall_get(recall, adder->locations[id]);
    }
}

static uint32_t add_location(struct adder *adder, uint32_t id)
{
    uint32_t added = location_copy_anew(&adder->copier, id);
    recall_put(&adder->dictionary->recent_locations, adder->locations[id], added);
    return added;
}

// Makes `stack` the dictionary's locations for one of the profile's stacks.
static void translate_stack(struct adder *adder, uint32_t stack, size_t max_depth)
{
    size_t depth;
    const uint32_t *theirs = profile_stack(adder->profile, stack, &depth);
    size_t kept = MIN(depth, max_depth);
    adder->stack.len = 0;
    if (!vec_reserve(&adder->stack, kept + 1)) {
        adder->dictionary->failed = true;
        return;
    }
    uint32_t *ours = adder->stack.items;
    for (size_t i = kept; i-- > 0;)
        ours[i] = adder->copier.locations[theirs[i]] ?: add_location(adder, theirs[i]);
    if (depth > max_depth)
        ours[kept++] = profile_add_named_location(adder->dictionary->symbols, FRAME_TRUNCATED,
                                                  strlen(FRAME_TRUNCATED));
    adder->stack.len = kept;
    adder->dictionary->failed |= adder->dictionary->symbols->failed;
}

static uint32_t add_stack(struct adder *adder, uint32_t stack, size_t max_depth)
{
    struct dictionary *dictionary = adder->dictionary;
    translate_stack(adder, stack, max_depth);
    uint32_t node = 0;
    for (size_t i = adder->stack.len; i-- > 0 && !dictionary->failed;) {
        node = trie_child(&dictionary->stacks, node, adder->stack.items[i]);
        dictionary->failed = node == TRIE_NONE;
    }
    recall_put(&dictionary->recent_stacks, adder->stacks[stack], node);
    return node;
}

struct pyro_error *dictionary_add_stacks(struct dictionary *dictionary,
                                         const struct pyro_profile *profile, const bool *wanted,
                                         size_t max_depth, uint32_t *ids)
{
    AUTO(adder_deinit) struct adder adder = {dictionary, profile};
    TRY(location_copier_init(&adder.copier, profile, dictionary->symbols));
    if (!take_fingerprints(&adder))
        return error_no_memory();
    recall_expect(&dictionary->recent_locations, intern_count(&dictionary->symbols->locations));
    recall_expect(&dictionary->recent_stacks, dictionary->stacks.slots_used);
    recall_locations(&adder);
    uint32_t count = intern_count(&profile->stacks);
    for (uint32_t stack = 0; stack < count && !dictionary->failed; stack++) {
        if (!wanted[stack])
            continue;
        translate_stack(&adder, stack, max_depth);
        adder.stacks[stack] = fingerprint_of(adder.stack.items, adder.stack.len * sizeof(uint32_t));
        recall_prefetch(&dictionary->recent_stacks, adder.stacks[stack]);
    }
    for (uint32_t stack = 0; stack < count && !dictionary->failed; stack++)
        if (wanted[stack])
            ids[stack] = recall_get(&dictionary->recent_stacks, adder.stacks[stack])
                             ?: add_stack(&adder, stack, max_depth);
    return dictionary->failed ? error_no_memory() : NULL;
}
