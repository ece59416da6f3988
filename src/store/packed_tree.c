// A node tells how long its children are, so the tree is written backwards and then turned round.
#include "store/packed_tree.h"

#include <string.h>

#include "store/vector.h"

enum {
    SIZE_CLASSES = 488, // that of INT64_MAX is the last
    LONGEST_NODE = 5 + 10 + 10
};

struct packer {
    const struct call_table *table;
    int64_t *totals; // by call
    uint32_t *kept;  // twice each call that is written, plus 1 if its children are cut
    size_t kept_count;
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
    free(packer->kept);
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

// Returns a total that at most so many calls reach.
static int64_t floor_for(const struct packer *packer, size_t most_nodes)
{
    uint32_t counts[2][SIZE_CLASSES] = {0}; // two, so that one count need not wait for the last
    for (size_t call = 1; call < packer->table->count; call++)
        counts[call & 1][size_class(packer->totals[call])]++;
    size_t least = SIZE_CLASSES;
    for (size_t kept = 0;
         least > 1 && (kept += counts[0][least - 1] + counts[1][least - 1]) <= most_nodes;)
        least--;
    return least < 16 ? (int64_t)least
                      : times_saturating(8 + least % 8, UINT64_C(1) << ((least / 8 - 1) % 64));
}

// Keeps the children of the root, and of calls that reach the floor. Which calls have a total is
// hard to foresee, so this does not branch on it.
static void choose_calls(struct packer *packer, int64_t floor)
{
    const uint32_t *parents = packer->table->parents;
    const int64_t *totals = packer->totals;
    uint32_t *kept = packer->kept;
    size_t count = 1;
    kept[0] = 0;
    for (size_t call = 1, end = packer->table->count; call < end; call++) {
        uint32_t is_live = totals[call] != 0;
        uint32_t is_kept = is_live & ((totals[parents[call]] >= floor) | !parents[call]);
        kept[count - 1] |= is_live & ~is_kept; // in pre-order, the last that is kept lies above it
        kept[count] = (uint32_t)call << 1;
        count += is_kept;
    }
    packer->kept_count = count;
}

// Dividing costs more time than it is worth, unless the tree has been cut.
static int64_t unit_of(const struct packer *packer)
{
    int64_t unit = 0;
    for (size_t i = 0; i < packer->kept_count && unit != 1; i++) {
        for (int64_t other = packer->totals[packer->kept[i] >> 1]; other && other != unit;) {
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

static bool put_node(struct packer *packer, uint32_t call, bool is_cut)
{
    struct buf *out = &packer->backwards;
    __auto_type lists = &packer->lists;
    bool has_children = lists->len && lists->items[lists->len - 1].parent == call;
    size_t start = has_children ? lists->items[--lists->len].start : out->len;
    if (out->cap - out->len < LONGEST_NODE && !buf_reserve(out, LONGEST_NODE))
        return false;
    int64_t total = packer->totals[call];
    uint8_t *at = put_backwards(out->data + out->len, is_cut ? 1 : out->len - start);
    at = put_backwards(at, (uint64_t)(packer->unit > 1 ? total / packer->unit : total));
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
    struct packer packer = {table, call_table_selves(table, sums),
                            malloc(table->count * sizeof(uint32_t)),
                            .name_ids = calloc(table->name_count, sizeof(uint32_t))};
    if (!packer.totals || !packer.kept || !packer.name_ids)
        return error_no_memory();
    call_table_add_up(table, packer.totals);
    choose_calls(&packer, most_nodes ? floor_for(&packer, most_nodes) : 0);
    packer.unit = most_nodes ? unit_of(&packer) : 1;
    for (size_t i = packer.kept_count; i-- > 0;)
        if (!put_node(&packer, packer.kept[i] >> 1, packer.kept[i] & 1))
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
