#include "store/additions.h"
#include "store/location_copier.h"

struct pyro_error *dictionary_loader_init(struct dictionary_loader *loader,
                                          struct dictionary *dictionary)
{
    loader->dictionary = dictionary;
    struct dictionary_mark built_in = dictionary_mark(dictionary);
    for (size_t table = 0; table < ARRAY_LEN(loader->ids); table++)
        for (uint32_t id = 0; id < built_in.counts[table]; id++)
            if (!vec_push(&loader->ids[table], id))
                return error_no_memory();
    return NULL;
}

void dictionary_loader_deinit(struct dictionary_loader *loader)
{
    for (size_t table = 0; table < ARRAY_LEN(loader->ids); table++)
        vec_deinit(&loader->ids[table]);
    vec_deinit(&loader->lines);
}

static uint32_t read_id(const struct dictionary_loader *loader, enum dictionary_table table,
                        struct reader *r)
{
    uint64_t stored = read_uleb(r);
    r->failed |= stored >= loader->ids[table].len;
    return r->failed ? 0 : loader->ids[table].items[stored];
}

static uint32_t decode_string(struct dictionary_loader *loader, struct reader *r)
{
    return profile_add_string(loader->dictionary->symbols, read_cstr(r));
}

static uint32_t decode_mapping(struct dictionary_loader *loader, struct reader *r)
{
    uint32_t file = read_id(loader, TABLE_STRINGS, r);
    uint32_t build_id = read_id(loader, TABLE_STRINGS, r);
    return profile_add_mapping(loader->dictionary->symbols, mapping_of_file(file, build_id));
}

static uint32_t decode_function(struct dictionary_loader *loader, struct reader *r)
{
    struct function function;
    function.name = read_id(loader, TABLE_STRINGS, r);
    function.system_name = read_id(loader, TABLE_STRINGS, r);
    function.file = read_id(loader, TABLE_STRINGS, r);
    function.start_line = (uint32_t)read_uleb(r);
    return profile_add_function(loader->dictionary->symbols, function);
}

static uint32_t decode_location(struct dictionary_loader *loader, struct reader *r)
{
    struct pyro_profile *symbols = loader->dictionary->symbols;
    uint32_t mapping = read_id(loader, TABLE_MAPPINGS, r);
    uint64_t offset = read_uleb(r);
    loader->lines.len = 0;
    for (uint64_t left = read_uleb(r); left && !r->failed; left--) {
        struct line line;
        line.function = read_id(loader, TABLE_FUNCTIONS, r);
        line.line = (uint32_t)read_uleb(r);
        symbols->failed |= !vec_push(&loader->lines, line);
    }
    return profile_add_location(symbols, mapping, offset, loader->lines.items, loader->lines.len);
}

// Reads the head of a table that has `held` entries. Returns how many of its own follow.
static uint64_t read_head(struct dictionary_loader *loader, size_t held, struct reader *r,
                          uint64_t *first)
{
    *first = read_uleb(r);
    uint64_t count = read_uleb(r), gap = *first > held ? *first - held : 0;
    r->failed |= gap > loader->gap_allowed;
    if (r->failed)
        *first = 0;
    return r->failed ? 0 : count;
}

// A record repeats entries when it follows one whose commit was reported as failed, but held.
static bool decode_symbols(struct dictionary_loader *loader, enum dictionary_table table,
                           struct reader *r)
{
    static uint32_t (*const decoders[])(struct dictionary_loader *, struct reader *) = {
        decode_string, decode_mapping, decode_function, decode_location};
    __auto_type ids = &loader->ids[table];
    uint64_t id, left = read_head(loader, ids->len, r, &id);
    while (ids->len < id)
        if (!vec_push(ids, table == TABLE_MAPPINGS ? 0 : DICTIONARY_DAMAGED))
            return false;
    for (; left && !r->failed; left--, id++) {
        uint32_t loaded = decoders[table](loader, r);
        if (!r->failed && id == ids->len && !vec_push(ids, loaded))
            return false;
    }
    return true;
}

// Nothing is ever looked up in a loaded dictionary's stacks, so they need no hash table.
static bool decode_stacks(struct dictionary_loader *loader, struct reader *r)
{
    __auto_type nodes = &loader->dictionary->stacks.nodes;
    uint64_t id, left = read_head(loader, nodes->len, r, &id);
    while (nodes->len < id)
        if (!vec_push(nodes, (struct trie_node){.key = DICTIONARY_DAMAGED}))
            return false;
    for (; left && !r->failed; left--, id++) {
        uint64_t distance = read_uleb(r);
        struct trie_node node = {(uint32_t)(id - distance), read_id(loader, TABLE_LOCATIONS, r)};
        r->failed |= !distance || distance > id;
        if (!r->failed && id == nodes->len && !vec_push(nodes, node))
            return false;
    }
    return true;
}

static struct pyro_error *decode_tables(struct dictionary_loader *loader, struct reader *r)
{
    for (enum dictionary_table table = 0; table < TABLE_STACKS; table++)
        if (!decode_symbols(loader, table, r))
            return error_no_memory();
    return decode_stacks(loader, r) ? profile_error(loader->dictionary->symbols)
                                    : error_no_memory();
}

static struct pyro_error *check_end(const struct reader *r)
{
    if (r->failed || reader_left(r))
        return error_new(PYRO_ERROR_CORRUPT, "a dictionary's record is malformed at its byte %zu",
                         r->pos);
    return NULL;
}

struct pyro_error *dictionary_loader_apply(struct dictionary_loader *loader, struct reader payload)
{
    TRY(decode_tables(loader, &payload));
    return check_end(&payload);
}

struct pyro_error *dictionary_decode(struct dictionary *dictionary, struct reader encoded)
{
    AUTO(dictionary_loader_deinit) struct dictionary_loader loader = {0};
    TRY(dictionary_init(dictionary));
    TRY(dictionary_loader_init(&loader, dictionary));
    TRY(decode_tables(&loader, &encoded));
    for (uint64_t node = 0; reader_left(&encoded);) {
        node += (uint64_t)read_sleb(&encoded);
        encoded.failed |= node >= dictionary->stacks.nodes.len;
        if (!encoded.failed && !vec_push(&dictionary->node_of_stack, (uint32_t)node))
            return error_no_memory();
    }
    return check_end(&encoded);
}
