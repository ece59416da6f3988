#include "store/catalog/postgres/values.h"

#include <string.h>

void pg_params_deinit(struct pg_params *params)
{
    buf_deinit(&params->bytes);
}

static void put_u32(struct pg_params *params, uint32_t value)
{
    buf_append(&params->bytes, &(uint32_t){htobe32(value)}, sizeof value);
}

static void begin_param(struct pg_params *params, Oid type)
{
    params->types[params->count] = type;
    params->starts[params->count++] = params->bytes.len;
}

static void add(struct pg_params *params, enum pg_type type, const void *data, size_t len)
{
    if (params->items_left) {
        params->items_left--;
        put_u32(params, (uint32_t)len);
    } else {
        params->are_null[params->count] = !data;
        begin_param(params, type);
    }
    buf_append(&params->bytes, data, len);
}

void pg_int(struct pg_params *params, int64_t value)
{
    add(params, PG_INT, &(uint64_t){htobe64((uint64_t)value)}, sizeof value);
}

void pg_text(struct pg_params *params, const char *text)
{
    add(params, PG_TEXT, text, text ? strlen(text) : 0);
}

void pg_bytes(struct pg_params *params, const void *data, size_t len)
{
    add(params, PG_BYTES, data ?: "", len);
}

void pg_array(struct pg_params *params, enum pg_type type, size_t count)
{
    static const Oid array_of[] = {[PG_BYTES] = 1001, [PG_INT] = 1016, [PG_TEXT] = 1009};
    begin_param(params, array_of[type]);
    // One dimension, no NULLs, the items' type, their number, and the first one's index.
    const uint32_t head[] = {1, 0, type, (uint32_t)count, 1};
    for (size_t i = 0; i < ARRAY_LEN(head); i++)
        put_u32(params, head[i]);
    params->items_left = count;
}

void pg_rows_deinit(struct pg_rows *rows)
{
    if (rows->result)
        pq.clear(rows->result);
    *rows = (struct pg_rows){0};
}

bool pg_next_row(struct pg_rows *rows)
{
    rows->column = 0;
    return rows->row++ < pq.ntuples(rows->result);
}

static struct reader next_column(struct pg_rows *rows)
{
    int column = rows->column++;
    return reader_of(pq.getvalue(rows->result, rows->row - 1, column) ?: "",
                     (size_t)pq.getlength(rows->result, rows->row - 1, column));
}

int64_t pg_next_int(struct pg_rows *rows)
{
    uint64_t value = 0;
    for (struct reader bytes = next_column(rows); reader_left(&bytes);)
        value = value << 8 | read_u8(&bytes);
    return (int64_t)value;
}

struct reader pg_next_bytes(struct pg_rows *rows, struct arena *arena)
{
    struct reader bytes = next_column(rows);
    return reader_of(arena_copy(arena, bytes.data, bytes.len), bytes.len);
}
