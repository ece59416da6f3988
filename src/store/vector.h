// A stored profile: its (stack id, value) pairs, sorted and packed, and a side column that says
// which parts of those values belong to spans and traces.
#pragma once

#include "base/buf.h"
#include "base/reader.h"
#include "base/vec.h"

/** All zeros where there is no id. */
struct span_ids {
    uint8_t span[8], trace[16];
};

struct vector_entry {
    uint32_t stack;
    int64_t value; // above zero
    struct span_ids ids;
};

typedef VEC(struct vector_entry) vector_entries;

/** Appends the packed form of `entries`, which it sorts. A stack may be there several times. */
void vector_pack(vector_entries *entries, struct buf *out);

/**
 * Adds a packed vector to sums[stack]. The values of stacks from `stack_count` on go to *unknown.
 * On an error, nothing has been added.
 */
struct pyro_error *vector_add(struct reader packed, int64_t *sums, size_t stack_count,
                              int64_t *unknown);

/** Appends one entry for each stack, without ids. */
struct pyro_error *vector_values(struct reader packed, vector_entries *out);

/** Appends the side column: the entries that were packed with a span or a trace id. */
struct pyro_error *vector_spans(struct reader packed, vector_entries *out);
