#include <string.h>

#include "store/additions.h"

struct dictionary_mark dictionary_mark(const struct dictionary *dictionary)
{
    const struct pyro_profile *symbols = dictionary->symbols;
    return (struct dictionary_mark){{
        [TABLE_STRINGS] = intern_count(&symbols->strings),
        [TABLE_MAPPINGS] = intern_count(&symbols->mappings),
        [TABLE_FUNCTIONS] = intern_count(&symbols->functions),
        [TABLE_LOCATIONS] = intern_count(&symbols->locations),
        [TABLE_STACKS] = (uint32_t)dictionary->stacks.nodes.len,
    }};
}

static void encode_string(const struct dictionary *dictionary, uint32_t id, struct buf *out)
{
    const char *text = profile_string(dictionary->symbols, id);
    buf_append(out, text, strlen(text) + 1);
}

static void encode_mapping(const struct dictionary *dictionary, uint32_t id, struct buf *out)
{
    const struct mapping *mapping = profile_mapping(dictionary->symbols, id);
    buf_uleb(out, mapping->file);
    buf_uleb(out, mapping->build_id);
}

static void encode_function(const struct dictionary *dictionary, uint32_t id, struct buf *out)
{
    const struct function *function = profile_function(dictionary->symbols, id);
    buf_uleb(out, function->name);
    buf_uleb(out, function->system_name);
    buf_uleb(out, function->file);
    buf_uleb(out, function->start_line);
}

static void encode_location(const struct dictionary *dictionary, uint32_t id, struct buf *out)
{
    const struct location *location = profile_location(dictionary->symbols, id);
    buf_uleb(out, location->mapping);
    buf_uleb(out, location->address);
    buf_uleb(out, location->line_count);
    for (size_t i = 0; i < location->line_count; i++) {
        buf_uleb(out, location->lines[i].function);
        buf_uleb(out, location->lines[i].line);
    }
}

static void encode_stack(const struct dictionary *dictionary, uint32_t id, struct buf *out)
{
    struct trie_node stack = dictionary->stacks.nodes.items[id];
    buf_uleb(out, id - stack.parent); // most often 1
    buf_uleb(out, stack.key);
}

static void encode_tables(const struct dictionary *dictionary, struct dictionary_mark since,
                          struct buf *out)
{
    static void (*const encoders[TABLE_COUNT])(const struct dictionary *, uint32_t,
                                               struct buf *) = {
        encode_string, encode_mapping, encode_function, encode_location, encode_stack};
    struct dictionary_mark now = dictionary_mark(dictionary);
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        buf_uleb(out, since.counts[table]);
        buf_uleb(out, now.counts[table] - since.counts[table]);
        for (uint32_t id = since.counts[table]; id < now.counts[table]; id++)
            encoders[table](dictionary, id, out);
    }
}

void additions_encode(const struct dictionary *dictionary, struct dictionary_mark since,
                      struct buf *out)
{
    struct dictionary_mark now = dictionary_mark(dictionary);
    if (memcmp(&now, &since, sizeof now) != 0)
        encode_tables(dictionary, since, out);
}

void dictionary_encode(const struct dictionary *dictionary, struct buf *out)
{
    encode_tables(dictionary, DICTIONARY_BUILT_IN, out);
    int64_t previous = 0;
    vec_each (node, &dictionary->node_of_stack) {
        buf_sleb(out, *node - previous);
        previous = *node;
    }
}
