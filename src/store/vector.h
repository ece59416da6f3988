// A stored profile: its (stack id, value) pairs, sorted and packed, and a side column that says
// which parts of those values belong to spans and traces.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "base/vec.h"

static inline int64_t times_saturating(int64_t factor, uint64_t units)
{
    int64_t product;
    if (__builtin_mul_overflow(factor, units, &product))
        return factor < 0 ? INT64_MIN : INT64_MAX;
    return product;
}

/** All zeros where there is no id. */
struct span_ids {
    uint8_t span[8], trace[16];
};

struct vector_pair {
    uint32_t stack;
    int64_t value; // above zero
};

struct vector_span {
    uint32_t stack;
    int64_t value;
    struct span_ids ids;
};

/** A vector that is not packed. A stack may be there several times. */
struct vector {
    VEC(struct vector_pair) pairs;
    VEC(struct vector_span) spans; // shares of those
};

void vector_deinit(struct vector *vector);

/** Adds a value, of which `ids` says whose it is. False when out of memory. */
MUST_USE bool vector_push(struct vector *vector, uint32_t stack, int64_t value,
                          const struct span_ids *ids);

/** Appends the packed form of a vector, and leaves that empty. */
void vector_pack(struct vector *vector, struct buf *out);

/** Appends sums[stack] as a packed vector, and leaves zeros. `scratch` must be empty. */
void vector_pack_sums(int64_t *sums, size_t stack_count, struct vector *scratch, struct buf *out);

/** Appends `scale` times a packed vector, with each stack as map[stack]. `scratch` must be empty.
 */
struct pyro_error *vector_translate(struct reader packed, int64_t scale, const uint32_t *map,
                                    size_t map_len, struct vector *scratch, struct buf *out);

// These take a stack from `stack_count` on for DICTIONARY_DAMAGED.

/** Adds `weight` times a packed vector to sums[stack]. */
struct pyro_error *vector_add(struct reader packed, int64_t weight, int64_t *sums,
                              size_t stack_count);

/** Appends one pair for each stack, with `scale` times its value. */
struct pyro_error *vector_read_pairs(struct reader packed, int64_t scale, size_t stack_count,
                                     struct vector *out);
struct pyro_error *vector_read_spans(struct reader packed, int64_t scale, size_t stack_count,
                                     struct vector *out);
