#include "store/vector.h"

#include <string.h>

#include "store/dictionary.h"

enum {
    HAS_SPAN = 1,
    HAS_TRACE = 2,
    LONGEST_PAIR = 5 + 10,
    FEWEST_FOR_RADIX = 48
};

static const struct span_ids NO_IDS;

void vector_deinit(struct vector *vector)
{
    vec_deinit(&vector->pairs);
    vec_deinit(&vector->spans);
}

bool vector_push(struct vector *vector, uint32_t stack, int64_t value, const struct span_ids *ids)
{
    return vec_push(&vector->pairs, (struct vector_pair){stack, value}) &&
           (!memcmp(ids, &NO_IDS, sizeof NO_IDS) ||
            vec_push(&vector->spans, (struct vector_span){stack, value, *ids}));
}

static void sort_by_insertion(struct vector_pair *pairs, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct vector_pair pair = pairs[i];
        size_t at = i;
        for (; at && pairs[at - 1].stack > pair.stack; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = pair;
    }
}

// Every profile is sorted several times in its life, and qsort() takes ten times as long. Returns
// the pairs in order, perhaps from the room behind them, or NULL when out of memory.
static const struct vector_pair *sort_pairs(struct vector *vector)
{
    size_t count = vector->pairs.len;
    if (!vec_reserve(&vector->pairs, count + 1))
        return NULL;
    struct vector_pair *from = vector->pairs.items, *to = from + count;
    uint32_t bits = 0;
    bool is_sorted = true;
    for (size_t i = 0; i < count; i++) {
        bits |= from[i].stack;
        is_sorted &= !i || from[i - 1].stack <= from[i].stack;
    }
    if (is_sorted || count < FEWEST_FOR_RADIX) {
        sort_by_insertion(from, count);
        return from;
    }
    for (unsigned shift = 0; shift < 32 && bits >> shift; shift += 8) {
        uint32_t starts[256 + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].stack >> shift & 255) + 1]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].stack >> shift & 255]++] = from[i];
        struct vector_pair *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

static uint64_t common_divisor(uint64_t unit, uint64_t value)
{
    while (value && value != unit && unit != 1) {
        uint64_t rest = unit % value;
        unit = value;
        value = rest;
    }
    return unit;
}

// Sampled values are multiples of the period, and far shorter when divided by it. Returns that.
static uint64_t divide_by_unit(struct vector *vector)
{
    uint64_t unit = 0;
    vec_each (pair, &vector->pairs)
        unit = common_divisor(unit, (uint64_t)pair->value);
    if (unit <= 1)
        return 1;
    vec_each (pair, &vector->pairs)
        pair->value = (uint64_t)pair->value == unit ? 1 : pair->value / (int64_t)unit;
    vec_each (span, &vector->spans)
        span->value /= (int64_t)unit;
    return unit;
}

static inline uint8_t *put_uleb(uint8_t *at, uint64_t value)
{
    if (value < 1 << 14) { // without a branch that is hard to foresee; there is room for two bytes
        uint64_t has_second = value >= 0x80;
        at[0] = (uint8_t)((value & 0x7f) | has_second << 7);
        at[1] = (uint8_t)(value >> 7);
        return at + 1 + has_second;
    }
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

// Leaves the vector's pairs with the stacks of those that it wrote.
static void pack_pairs(struct vector *vector, struct buf *out)
{
    const struct vector_pair *pair = sort_pairs(vector);
    uint8_t *room = buf_reserve(out, LONGEST_PAIR * (vector->pairs.len + 1));
    out->failed |= !pair;
    if (!pair || !room)
        return;
    uint8_t *start = room + LONGEST_PAIR, *at = start;
    uint32_t previous = 0;
    const struct vector_pair *end = pair + vector->pairs.len;
    for (vector->pairs.len = 0; pair < end;) {
        uint32_t stack = pair->stack;
        int64_t units = 0;
        for (; pair < end && pair->stack == stack; pair++)
            units = add_saturating(units, pair->value);
        at = put_uleb(at, (uint64_t)(stack - previous) << 1 | (units != 1));
        at = units == 1 ? at : put_uleb(at, (uint64_t)units);
        vector->pairs.items[vector->pairs.len++].stack = previous = stack;
    }
    size_t len = (size_t)(at - start);
    at = put_uleb(room, len);
    memmove(at, start, len);
    out->len += (size_t)(at - room) + len;
}

static size_t number_of_pair(const struct vector *vector, uint32_t stack)
{
    size_t low = 0;
    for (size_t len = vector->pairs.len; len > 1; len -= len / 2)
        low += vector->pairs.items[low + len / 2].stack <= stack ? len / 2 : 0;
    return low;
}

static void pack_ids(const struct span_ids *ids, struct buf *out)
{
    uint8_t flags = (memcmp(ids->span, NO_IDS.span, sizeof ids->span) ? HAS_SPAN : 0) |
                    (memcmp(ids->trace, NO_IDS.trace, sizeof ids->trace) ? HAS_TRACE : 0);
    buf_u8(out, flags);
    buf_append(out, ids->span, flags & HAS_SPAN ? sizeof ids->span : 0);
    buf_append(out, ids->trace, flags & HAS_TRACE ? sizeof ids->trace : 0);
}

static void pack_spans(const struct vector *vector, struct buf *out)
{
    const struct span_ids *last = &NO_IDS;
    vec_each (span, &vector->spans) {
        bool has_value = span->value != 1, has_ids = memcmp(&span->ids, last, sizeof *last) != 0;
        buf_uleb(out, number_of_pair(vector, span->stack) << 2 | (size_t)has_value << 1 | has_ids);
        if (has_value)
            buf_uleb(out, (uint64_t)span->value);
        if (has_ids)
            pack_ids(&span->ids, out);
        last = &span->ids;
    }
}

static void pack_units(struct vector *vector, uint64_t unit, struct buf *out)
{
    buf_uleb(out, unit);
    pack_pairs(vector, out);
    pack_spans(vector, out);
    vector->pairs.len = vector->spans.len = 0;
}

static int compare_ids(const void *left, const void *right)
{
    const struct vector_span *a = left, *b = right;
    return memcmp(&a->ids, &b->ids, sizeof a->ids);
}

void vector_pack(struct vector *vector, struct buf *out)
{
    vec_sort(&vector->spans, compare_ids);
    pack_units(vector, divide_by_unit(vector), out);
}

void vector_pack_sums(int64_t *sums, size_t stack_count, struct vector *scratch, struct buf *out)
{
    for (uint32_t stack = 0; stack < stack_count; stack++) {
        if (sums[stack]) {
            out->failed |= !vec_push(&scratch->pairs, (struct vector_pair){stack, sums[stack]});
            sums[stack] = 0;
        }
    }
    vector_pack(scratch, out);
}

static inline uint32_t stack_within(uint64_t stack, size_t stack_count)
{
    return stack < stack_count ? (uint32_t)stack : DICTIONARY_DAMAGED;
}

// Moves *stack on to the next pair's, and returns its value in units.
ALWAYS_INLINE uint64_t read_pair(struct reader *pairs, uint64_t *stack)
{
    uint64_t step = read_short_uleb(pairs);
    *stack += step >> 1;
    return step & 1 ? read_short_uleb(pairs) : 1;
}

static struct pyro_error *check_read(const struct reader *r)
{
    return r->failed ? error_new(PYRO_ERROR_CORRUPT, "a vector is cut short") : NULL;
}

struct pyro_error *vector_add(struct reader packed, int64_t weight, int64_t *sums,
                              size_t stack_count)
{
    int64_t factor = times_saturating(weight, read_uleb(&packed));
    struct reader pairs = read_sub(&packed, read_uleb(&packed));
    for (uint64_t stack = 0; reader_left(&pairs);) {
        int64_t value = times_saturating(factor, read_pair(&pairs, &stack));
        int64_t *sum = &sums[stack_within(stack, stack_count)];
        *sum = add_saturating(*sum, value);
    }
    return check_read(&pairs);
}

// `packed` is just past its unit.
static struct pyro_error *read_pairs(struct reader packed, int64_t unit, size_t stack_count,
                                     struct vector *out)
{
    struct reader pairs = read_sub(&packed, read_uleb(&packed));
    if (!vec_reserve(&out->pairs, pairs.len))
        return error_no_memory();
    for (uint64_t stack = 0; reader_left(&pairs);) {
        int64_t value = times_saturating(unit, read_pair(&pairs, &stack));
        out->pairs.items[out->pairs.len++] =
            (struct vector_pair){stack_within(stack, stack_count), value};
    }
    return check_read(&pairs);
}

static struct span_ids read_ids(struct reader *packed)
{
    struct span_ids ids = {0};
    uint8_t flags = read_u8(packed);
    if (flags & HAS_SPAN)
        read_into(packed, ids.span, sizeof ids.span);
    if (flags & HAS_TRACE)
        read_into(packed, ids.trace, sizeof ids.trace);
    return ids;
}

// Appends the pairs too, as spans refer to them.
static struct pyro_error *read_whole(struct reader packed, int64_t unit, size_t stack_count,
                                     struct vector *out)
{
    size_t first = out->pairs.len;
    TRY(read_pairs(packed, unit, stack_count, out));
    read_bytes(&packed, read_uleb(&packed));
    for (struct vector_span span = {0}; reader_left(&packed);) {
        uint64_t head = read_uleb(&packed);
        if (head >> 2 >= out->pairs.len - first)
            return error_new(PYRO_ERROR_CORRUPT, "a vector has a span of no stack");
        span.stack = out->pairs.items[first + (head >> 2)].stack;
        span.value = times_saturating(unit, head & 2 ? read_uleb(&packed) : 1);
        span.ids = head & 1 ? read_ids(&packed) : span.ids;
        if (!vec_push(&out->spans, span))
            return error_no_memory();
    }
    return check_read(&packed);
}

struct pyro_error *vector_read_pairs(struct reader packed, int64_t scale, size_t stack_count,
                                     struct vector *out)
{
    int64_t unit = times_saturating(scale, read_uleb(&packed));
    return read_pairs(packed, unit, stack_count, out);
}

struct pyro_error *vector_read_spans(struct reader packed, int64_t scale, size_t stack_count,
                                     struct vector *out)
{
    int64_t unit = times_saturating(scale, read_uleb(&packed));
    struct reader spans = packed;
    if (read_bytes(&spans, read_uleb(&spans)) && !reader_left(&spans))
        return NULL;
    size_t pair_count = out->pairs.len;
    struct pyro_error *error = read_whole(packed, unit, stack_count, out);
    out->pairs.len = pair_count;
    return error;
}

struct pyro_error *vector_translate(struct reader packed, int64_t scale, const uint32_t *map,
                                    size_t map_len, struct vector *scratch, struct buf *out)
{
    uint64_t unit = (uint64_t)times_saturating(scale, read_uleb(&packed));
    TRY(read_whole(packed, 1, map_len, scratch));
    vec_each (pair, &scratch->pairs)
        pair->stack = map[pair->stack];
    vec_each (span, &scratch->spans)
        span->stack = map[span->stack];
    pack_units(scratch, unit, out);
    return buf_error(out);
}
