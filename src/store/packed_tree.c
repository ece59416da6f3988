// A node tells how long its children are, so the tree is written backwards and then turned round.
#include "store/packed_tree.h"

#include <string.h>

enum {
    SIZE_CLASSES = 512,
    LONGEST_NODE = 5 + 10 + 10
};

struct packer {
    const struct call_table *table;
    int64_t *totals; // by call; negative for one whose children are cut
    int64_t unit;
    uint32_t *name_ids; // 0, or 1 more than a name's place in `names`
    size_t name_count;
    struct buf names, backwards;
    VEC(struct open_list {
        uint32_t parent;
        size_t start;
    })
    lists;
};

static void packer_deinit(struct packer *packer)
{
    free(packer->totals);
    free(packer->name_ids);
    buf_deinit(&packer->names);
    buf_deinit(&packer->backwards);
    vec_deinit(&packer->lists);
}

// Totals in one class are within an eighth of each other, and the classes are in their order.
static size_t size_class(int64_t total)
{
    size_t shift = (size_t)MAX(60 - __builtin_clzll((uint64_t)total | 1), 0);
    return 8 * shift + (size_t)(total >> shift);
}

static void cut_small_nodes(struct packer *packer, size_t most_nodes)
{
    const struct call_table *table = packer->table;
    int64_t *totals = packer->totals;
    uint32_t counts[SIZE_CLASSES] = {0};
    for (size_t call = 1; call < table->count; call++)
        if (totals[call])
            counts[size_class(totals[call])]++;
    size_t least = SIZE_CLASSES;
    for (size_t kept = 0; least > 1 && (kept += counts[least - 1]) <= most_nodes;)
        least--;
    for (size_t call = 1; call < table->count; call++) {
        int64_t *above = &totals[table->parents[call]];
        if (!totals[call] || (*above > 0 && size_class(*above) >= least) || !table->parents[call])
            continue;
        totals[call] = 0;
        *above = -llabs(*above);
    }
}

// Dividing costs more time than it is worth, unless the tree has been cut.
static int64_t unit_of(const struct packer *packer)
{
    int64_t unit = 0;
    for (size_t call = 0; call < packer->table->count && unit != 1; call++) {
        for (int64_t other = llabs(packer->totals[call]); other;) {
            int64_t rest = unit % other;
            unit = other;
            other = rest;
        }
    }
    return unit ?: 1;
}

static inline uint8_t *put_backwards(uint8_t *at, uint64_t value)
{
    unsigned last = (unsigned)(63 - __builtin_clzll(value | 1)) / 7;
    *at++ = (uint8_t)(value >> 7 * last);
    while (last--)
        *at++ = (uint8_t)(value >> 7 * last | 0x80);
    return at;
}

static uint32_t name_id(struct packer *packer, uint32_t name)
{
    if (!packer->name_ids[name]) {
        const char *text = packer->table->texts[name];
        buf_append(&packer->names, text, strlen(text) + 1);
        packer->name_ids[name] = (uint32_t)++packer->name_count;
    }
    return packer->name_ids[name] - 1;
}

static bool put_node(struct packer *packer, uint32_t call)
{
    struct buf *out = &packer->backwards;
    __auto_type lists = &packer->lists;
    bool has_children = lists->len && lists->items[lists->len - 1].parent == call;
    size_t start = has_children ? lists->items[--lists->len].start : out->len;
    if (out->cap - out->len < LONGEST_NODE && !buf_reserve(out, LONGEST_NODE))
        return false;
    int64_t total = packer->totals[call];
    uint8_t *at = put_backwards(out->data + out->len, total < 0 ? 1 : out->len - start);
    at = put_backwards(at,
                       (uint64_t)(packer->unit > 1 ? llabs(total) / packer->unit : llabs(total)));
    at = put_backwards(at, name_id(packer, packer->table->names[call]));
    out->len = (size_t)(at - out->data);
    uint32_t parent = packer->table->parents[call];
    return (lists->len && lists->items[lists->len - 1].parent == parent) ||
           vec_push(lists, (struct open_list){parent, start});
}

static void append_reversed(struct buf *out, const struct buf *backwards)
{
    uint8_t *room = buf_reserve(out, backwards->len);
    if (!room)
        return;
    size_t left = backwards->len;
    for (uint64_t word; left >= sizeof word; room += sizeof word) {
        memcpy(&word, backwards->data + (left -= sizeof word), sizeof word);
        memcpy(room, &(uint64_t){__builtin_bswap64(word)}, sizeof word);
    }
    while (left)
        *room++ = backwards->data[--left];
    out->len += backwards->len;
}

struct pyro_error *packed_tree_write(const struct call_table *table, const int64_t *sums,
                                     size_t most_nodes, struct buf *out)
{
    AUTO(packer_deinit)
    struct packer packer = {table, call_table_selves(table, sums), 1,
                            calloc(table->name_count, sizeof(uint32_t))};
    if (!packer.totals || !packer.name_ids)
        return error_no_memory();
    call_table_add_up(table, packer.totals);
    if (most_nodes) {
        cut_small_nodes(&packer, most_nodes);
        packer.unit = unit_of(&packer);
    }
    for (uint32_t call = (uint32_t)table->count; call-- > 0;)
        if ((packer.totals[call] || !call) && !put_node(&packer, call))
            return error_no_memory();
    buf_uleb(out, (uint64_t)packer.unit);
    buf_uleb(out, packer.name_count);
    buf_append(out, packer.names.data, packer.names.len);
    append_reversed(out, &packer.backwards);
    return buf_error(&packer.names) ?: buf_error(out);
}

void packed_tree_scale(struct reader packed, uint32_t scale, struct buf *out)
{
    buf_uleb(out, read_uleb(&packed) * scale);
    buf_append(out, packed.data + packed.pos, reader_left(&packed));
}

struct pyro_error *packed_tree_open(struct packed_tree *tree, struct reader bytes)
{
    tree->unit = (int64_t)(read_uleb(&bytes) & INT64_MAX);
    for (uint64_t left = read_uleb(&bytes); left && !bytes.failed; left--)
        if (!vec_push(&tree->names, read_cstr(&bytes)))
            return error_no_memory();
    tree->root = read_sub(&bytes, reader_left(&bytes));
    return bytes.failed ? error_new(PYRO_ERROR_CORRUPT, "a tree's names are cut short") : NULL;
}

void packed_tree_deinit(struct packed_tree *tree)
{
    vec_deinit(&tree->names);
}
