#include "store/vector.h"

#include <string.h>

enum {
    HAS_SPAN = 1,
    HAS_TRACE = 2
};

static int compare_entries(const void *left, const void *right)
{
    const struct vector_entry *a = left, *b = right;
    return COMPARE(a->stack, b->stack);
}

// Sampled values are multiples of the period, and far shorter when divided by it.
static uint64_t common_unit(const vector_entries *entries)
{
    uint64_t unit = 0;
    vec_each (entry, entries) {
        for (uint64_t other = (uint64_t)entry->value; other && unit != 1;) {
            uint64_t rest = unit % other;
            unit = other;
            other = rest;
        }
    }
    return unit ?: 1;
}

static void pack_pairs(const vector_entries *entries, uint64_t unit, struct buf *out)
{
    uint32_t previous = 0;
    for (size_t i = 0; i < entries->len;) {
        uint32_t stack = entries->items[i].stack;
        int64_t units = 0;
        for (; i < entries->len && entries->items[i].stack == stack; i++)
            units = add_saturating(units, entries->items[i].value / (int64_t)unit);
        buf_uleb(out, stack - previous);
        buf_uleb(out, (uint64_t)units);
        previous = stack;
    }
}

static void pack_spans(const vector_entries *entries, uint64_t unit, struct buf *out)
{
    static const struct span_ids none;
    uint32_t previous = 0;
    vec_each (entry, entries) {
        const struct span_ids *ids = &entry->ids;
        uint8_t present = (memcmp(ids->span, none.span, sizeof none.span) ? HAS_SPAN : 0) |
                          (memcmp(ids->trace, none.trace, sizeof none.trace) ? HAS_TRACE : 0);
        if (!present)
            continue;
        buf_uleb(out, entry->stack - previous);
        buf_uleb(out, (uint64_t)entry->value / unit);
        buf_u8(out, present);
        buf_append(out, ids->span, present & HAS_SPAN ? sizeof ids->span : 0);
        buf_append(out, ids->trace, present & HAS_TRACE ? sizeof ids->trace : 0);
        previous = entry->stack;
    }
}

void vector_pack(vector_entries *entries, struct buf *out)
{
    vec_sort(entries, compare_entries);
    uint64_t unit = common_unit(entries);
    AUTO(buf_deinit) struct buf pairs = {0};
    pack_pairs(entries, unit, &pairs);
    out->failed |= pairs.failed;
    buf_uleb(out, unit);
    buf_uleb(out, pairs.len);
    buf_append(out, pairs.data, pairs.len);
    pack_spans(entries, unit, out);
}

static inline int64_t read_value(struct reader *r, uint64_t unit)
{
    int64_t value;
    return __builtin_mul_overflow(read_uleb(r), unit, &value) ? INT64_MAX : value;
}

// Whether the bytes are an even number of varints, each short enough for read_uleb().
static bool holds_pairs(struct reader pairs)
{
    size_t numbers = 0, run = 0, longest = 0;
    for (size_t at = 0; at < pairs.len; at++) {
        bool more = pairs.data[at] & 0x80;
        run = more ? run + 1 : 0;
        longest = MAX(longest, run);
        numbers += !more;
    }
    return !pairs.failed && !run && longest < 10 && numbers % 2 == 0;
}

struct pyro_error *vector_add(struct reader packed, int64_t *sums, size_t stack_count,
                              int64_t *unknown)
{
    uint64_t unit = read_uleb(&packed);
    struct reader pairs = read_sub(&packed, read_uleb(&packed));
    if (!holds_pairs(pairs))
        return error_new(PYRO_ERROR_CORRUPT, "a vector is cut short");
    for (uint64_t stack = 0; reader_left(&pairs);) {
        stack += read_uleb(&pairs);
        int64_t *sum = stack < stack_count ? &sums[stack] : unknown;
        *sum = add_saturating(*sum, read_value(&pairs, unit));
    }
    return NULL;
}

struct pyro_error *vector_values(struct reader packed, vector_entries *out)
{
    uint64_t unit = read_uleb(&packed);
    struct reader pairs = read_sub(&packed, read_uleb(&packed));
    if (!holds_pairs(pairs))
        return error_new(PYRO_ERROR_CORRUPT, "a vector is cut short");
    for (uint32_t stack = 0; reader_left(&pairs);) {
        stack += (uint32_t)read_uleb(&pairs);
        if (!vec_push(out, (struct vector_entry){stack, read_value(&pairs, unit)}))
            return error_no_memory();
    }
    return NULL;
}

struct pyro_error *vector_spans(struct reader packed, vector_entries *out)
{
    uint64_t unit = read_uleb(&packed);
    read_bytes(&packed, read_uleb(&packed));
    for (uint32_t stack = 0; reader_left(&packed);) {
        stack += (uint32_t)read_uleb(&packed);
        struct vector_entry entry = {.stack = stack, .value = read_value(&packed, unit)};
        uint8_t present = read_u8(&packed);
        if (present & HAS_SPAN)
            read_into(&packed, entry.ids.span, sizeof entry.ids.span);
        if (present & HAS_TRACE)
            read_into(&packed, entry.ids.trace, sizeof entry.ids.trace);
        if (!vec_push(out, entry))
            return error_no_memory();
    }
    return packed.failed ? error_new(PYRO_ERROR_CORRUPT, "a span column is cut short") : NULL;
}
