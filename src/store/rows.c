#include "store/rows.h"

void row_write(struct buf *out, struct stored_profile *last, const struct stored_profile *row)
{
    buf_sleb(out, row->time_ms - last->time_ms);
    buf_sleb(out, row->duration_ns - last->duration_ns);
    buf_uleb(out, (uint64_t)row->total);
    buf_sleb(out, (int64_t)(row->at - last->at - last->len));
    buf_uleb(out, row->len);
    buf_uleb(out, row->source ^ last->source);
    buf_uleb(out, row->count);
    buf_sleb(out, (int64_t)row->weight_ms - last->weight_ms);
    buf_uleb(out, row->scale ^ last->scale);
    *last = *row;
}
