// What is known of a stored profile without reading its vector, and its packed form.
#pragma once

#include "base/buf.h"
#include "base/reader.h"

enum stored_kind {
    STORED_PROFILE,
    STORED_IN_ROLLUP, // a profile that a roll-up of the same scan holds too
    STORED_ROLLUP,    // the sum of `count` profiles
    STORED_WHOLE,     // that of all of a block's profiles of one type, which has a summary
};

struct stored_profile {
    int64_t time_ms, duration_ns, total;
    uint64_t at; // of its vector, among all those of its bundle
    uint32_t len;
    uint32_t source;    // the same for all uploads of one process; of STORED_WHOLE, its type
    uint32_t count;     // of the uploads that it sums; more than 1 once it has been thinned
    uint32_t weight_ms; // by which weighted roll-ups hold it
    uint32_t scale;     // unless it is 0, the vector is another type's, to be taken so many times
    uint32_t bundle;    // in the view
    enum stored_kind kind;
};

/** Appends a row as its differences from *last, which starts zeroed, and updates that. */
void row_write(struct buf *out, struct stored_profile *last, const struct stored_profile *row);

// Differences wrap around, so that nothing which is read can overflow.
ALWAYS_INLINE int64_t row_add(int64_t value, int64_t difference)
{
    return (int64_t)((uint64_t)value + (uint64_t)difference);
}

/** Turns a row into the next. */
ALWAYS_INLINE void row_read(struct reader *r, struct stored_profile *row)
{
    row->time_ms = row_add(row->time_ms, read_sleb(r));
    row->duration_ns = row_add(row->duration_ns, read_sleb(r));
    row->total = (int64_t)(read_uleb(r) & INT64_MAX);
    row->at += row->len + (uint64_t)read_sleb(r);
    row->len = (uint32_t)read_uleb(r);
    row->source ^= (uint32_t)read_uleb(r);
    row->count = (uint32_t)read_uleb(r) ?: 1;
    row->weight_ms += (uint32_t)read_sleb(r);
    row->scale ^= (uint32_t)read_uleb(r);
}
