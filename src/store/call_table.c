#include "store/call_table.h"

#include <string.h>

#include "base/prefault.h"

enum {
    NUMBERS_SLACK = 3 // after fixed-width numbers, so that each can be read as four bytes
};

static uint32_t *allocate_ids(struct call_table *table, size_t count)
{
    size_t size = count * sizeof(uint32_t);
    return prefault(arena_alloc(&table->arena, size), size);
}

static bool allocate(struct call_table *table)
{
    table->parents = allocate_ids(table, table->count);
    table->names = allocate_ids(table, table->count);
    table->call_of_stack = allocate_ids(table, table->stack_count);
    table->texts = arena_array(&table->arena, const char *, table->name_count);
    return table->parents && table->names && table->call_of_stack && table->texts;
}

void call_table_deinit(struct call_table *table)
{
    arena_deinit(&table->arena);
    *table = (struct call_table){0};
}

static struct pyro_error *place_nodes(const struct dictionary *dictionary, const int64_t *sums,
                                      const struct frame_names *names, struct trie *calls,
                                      uint32_t *call_of_node)
{
    AUTO_FREE bool *is_used = dictionary_used_nodes(dictionary, sums);
    if (!is_used)
        return error_no_memory();
    for (size_t id = 1; id < dictionary->stacks.nodes.len; id++) {
        if (!is_used[id])
            continue;
        struct trie_node node = dictionary->stacks.nodes.items[id];
        uint32_t call = call_of_node[node.parent];
        const size_t *start = &names->starts.items[node.key];
        for (size_t at = start[0]; at < start[1] && call != TRIE_NONE; at++)
            call = trie_child(calls, call, names->of_locations.items[at]);
        if (call == TRIE_NONE)
            return error_no_memory();
        call_of_node[id] = call;
    }
    trie_seal(calls);
    return NULL;
}

// Gives each node its place in pre-order, in `places`, which must be zeroed.
static bool order_calls(const struct trie *calls, uint32_t *places)
{
    const struct trie_node *nodes = calls->nodes.items;
    AUTO_FREE uint32_t *next = malloc(calls->nodes.len * sizeof *next); // for a node's next child
    if (!next)
        return false;
    for (size_t id = calls->nodes.len - 1; id > 0; id--)
        places[nodes[id].parent] += places[id] + 1; // for now, how many lie below it
    places[0] = 0;
    next[0] = 1;
    for (size_t id = 1; id < calls->nodes.len; id++) {
        uint32_t place = next[nodes[id].parent];
        next[nodes[id].parent] += places[id] + 1;
        places[id] = place;
        next[id] = place + 1;
    }
    return true;
}

// Fills in the parents and the names of a table whose other counts are set. Returns each node's
// call, for the caller to free, or NULL when out of memory.
static uint32_t *lay_out(struct call_table *table, const struct trie *calls)
{
    table->count = calls->nodes.len;
    AUTO_FREE uint32_t *places = calloc_prefaulted(table->count, sizeof *places);
    if (!places || !order_calls(calls, places) || !allocate(table))
        return NULL;
    for (size_t id = 0; id < table->count; id++) {
        table->parents[places[id]] = places[calls->nodes.items[id].parent];
        table->names[places[id]] = calls->nodes.items[id].key;
    }
    return TAKE(places);
}

struct pyro_error *call_table_build(struct call_table *table, const struct dictionary *dictionary,
                                    const int64_t *sums, struct frame_renamer renamer)
{
    AUTO(frame_names_deinit) struct frame_names names = {renamer};
    AUTO(trie_deinit) struct trie calls = {0};
    AUTO_FREE uint32_t *call_of_node =
        calloc_prefaulted(dictionary->stacks.nodes.len, sizeof(uint32_t));
    // The root's name is 0, which must be some name even if all frames are hidden.
    if (!call_of_node || !trie_init(&calls) ||
        (renamer.rename && intern_add(&names.names, "", 0) == INTERN_NONE))
        return error_no_memory();
    TRY(frame_names_init(&names, dictionary->symbols));
    TRY(place_nodes(dictionary, sums, &names, &calls, call_of_node));

    *table = (struct call_table){0, dictionary_stack_count(dictionary), intern_count(&names.names)};
    AUTO_FREE uint32_t *places = lay_out(table, &calls);
    if (!places)
        return error_no_memory();
    for (size_t stack = 0; stack < table->stack_count; stack++)
        table->call_of_stack[stack] = places[call_of_node[dictionary_node(dictionary, stack)]];
    for (uint32_t id = 0; id < table->name_count; id++)
        if (!(table->texts[id] = arena_strdup(&table->arena, frame_name(&names, id))))
            return error_no_memory();
    return NULL;
}

struct pyro_error *call_table_reshape(struct call_table *table, const struct call_table *from,
                                      const struct trie *calls, const uint32_t *node_of_call)
{
    *table = (struct call_table){0, from->stack_count, from->name_count};
    AUTO_FREE uint32_t *places = lay_out(table, calls);
    if (!places)
        return error_no_memory();
    for (size_t stack = 0; stack < table->stack_count; stack++)
        table->call_of_stack[stack] = places[node_of_call[from->call_of_stack[stack]]];
    table->texts = from->texts;
    return NULL;
}

// Returns how many bytes it takes to hold any number below `limit`.
static size_t width_for(size_t limit)
{
    return limit <= 1 << 8 ? 1 : limit <= 1 << 16 ? 2 : limit <= 1 << 24 ? 3 : 4;
}

static void write_numbers(const uint32_t *numbers, size_t count, size_t limit, struct buf *out)
{
    size_t width = width_for(limit), len = count * width + NUMBERS_SLACK;
    uint8_t *room = buf_reserve(out, len);
    if (!room)
        return;
    for (size_t i = 0; i < count; i++)
        memcpy(room + i * width, &(uint32_t){htole32(numbers[i])}, sizeof(uint32_t));
    out->len += len;
}

static void read_numbers(struct reader *r, size_t count, size_t limit, uint32_t *out)
{
    size_t width = width_for(limit);
    const uint8_t *bytes = read_bytes(r, count * width + NUMBERS_SLACK);
    uint32_t mask = UINT32_MAX >> (32 - 8 * width), largest = 0;
    for (size_t i = 0; bytes && i < count; i++) {
        uint32_t word;
        memcpy(&word, bytes + i * width, sizeof word);
        out[i] = le32toh(word) & mask;
        largest = MAX(largest, out[i]);
    }
    r->failed |= largest >= limit;
}

void call_table_encode(const struct call_table *table, struct buf *out)
{
    buf_uleb(out, table->count);
    buf_uleb(out, table->stack_count);
    buf_uleb(out, table->name_count);
    for (size_t id = 0; id < table->name_count; id++)
        buf_append(out, table->texts[id], strlen(table->texts[id]) + 1);
    for (uint32_t call = 1; call < table->count; call++) {
        uint32_t returns = 0;
        for (uint32_t open = call - 1; open != table->parents[call]; open = table->parents[open])
            returns++;
        buf_uleb(out, returns);
    }
    write_numbers(table->names, table->count, table->name_count, out);
    write_numbers(table->call_of_stack, table->stack_count, table->count, out);
}

static struct pyro_error *read_parents(struct call_table *table, struct reader *encoded)
{
    AUTO_FREE uint32_t *path = malloc(table->count * sizeof *path); // of which little is touched
    if (!path)
        return error_no_memory();
    struct reader r = *encoded;
    table->parents[0] = path[0] = 0;
    for (uint32_t call = 1, depth = 0; call < table->count && !r.failed; call++) {
        uint64_t returns = read_uleb(&r);
        r.failed |= returns > depth;
        depth -= (uint32_t)MIN(returns, depth);
        table->parents[call] = path[depth];
        path[++depth] = call;
    }
    *encoded = r;
    return NULL;
}

struct pyro_error *call_table_decode(struct call_table *table, struct reader encoded)
{
    table->count = read_uleb(&encoded);
    table->stack_count = read_uleb(&encoded);
    table->name_count = read_uleb(&encoded);
    if (!table->count || !table->stack_count ||
        MAX(MAX(table->count, table->stack_count), table->name_count) > reader_left(&encoded))
        return error_new(PYRO_ERROR_CORRUPT, "a tree of calls has impossible sizes");
    if (!allocate(table))
        return error_no_memory();
    for (size_t id = 0; id < table->name_count; id++)
        if (!(table->texts[id] = arena_strdup(&table->arena, read_cstr(&encoded))))
            return error_no_memory();
    TRY(read_parents(table, &encoded));
    read_numbers(&encoded, table->count, table->name_count, table->names);
    read_numbers(&encoded, table->stack_count, table->count, table->call_of_stack);
    return encoded.failed ? error_new(PYRO_ERROR_CORRUPT, "a tree of calls is malformed") : NULL;
}

int64_t *call_table_selves(const struct call_table *table, const int64_t *sums)
{
    int64_t *selves = calloc_prefaulted(table->count, sizeof *selves);
    for (size_t stack = 0; selves && stack < table->stack_count; stack++) {
        int64_t *self = &selves[table->call_of_stack[stack]];
        *self = add_saturating(*self, MAX(sums[stack], 0));
    }
    return selves;
}

void call_table_add_up(const struct call_table *table, int64_t *values)
{
    const uint32_t *parents = table->parents;
    for (size_t call = table->count - 1; call > 0; call--)
        values[parents[call]] = add_saturating(values[parents[call]], values[call]);
}
