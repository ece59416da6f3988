// A statement's parameters and its rows, in PostgreSQL's binary form.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/reader.h"
#include "store/catalog/postgres/pq_library.h"

enum pg_type {
    PG_BYTES = 17,
    PG_INT = 20,
    PG_TEXT = 25
};

enum {
    PG_MOST_PARAMS = 16
};

/** A zeroed one is empty and ready. Running out of memory sticks in `bytes`. */
struct pg_params {
    struct buf bytes;
    int count;
    Oid types[PG_MOST_PARAMS];
    size_t starts[PG_MOST_PARAMS];
    bool are_null[PG_MOST_PARAMS];
    size_t items_left; // of the array in hand
};

void pg_params_deinit(struct pg_params *params);

/** Each adds a parameter, or the next item of an array. A NULL text is SQL's NULL. */
void pg_int(struct pg_params *params, int64_t value);
void pg_text(struct pg_params *params, const char *text);
void pg_bytes(struct pg_params *params, const void *data, size_t len);

/** Adds an array, whose items must follow. */
void pg_array(struct pg_params *params, enum pg_type type, size_t count);

/** Adds an array with one value for each `item` of a vector. */
#define PG_INTS(params, item, vec, value)                                                          \
    do {                                                                                           \
        pg_array(params, PG_INT, (vec)->len);                                                      \
        vec_each (item, vec)                                                                       \
            pg_int(params, (int64_t)(value));                                                      \
    } while (0)
#define PG_TEXTS(params, item, vec, value)                                                         \
    do {                                                                                           \
        pg_array(params, PG_TEXT, (vec)->len);                                                     \
        vec_each (item, vec)                                                                       \
            pg_text(params, value);                                                                \
    } while (0)

/** Declare it AUTO(pg_rows_deinit), and zeroed. */
struct pg_rows {
    PGresult *result;
    int row, column; // the first counts from 1
};

void pg_rows_deinit(struct pg_rows *rows);
bool pg_next_row(struct pg_rows *rows);

// These take the row's next column. NULL is 0, or empty.

/** Of an integer or a boolean. */
int64_t pg_next_int(struct pg_rows *rows);

/** Gives a copy with a NUL after it, whose data is NULL when out of memory. */
struct reader pg_next_bytes(struct pg_rows *rows, struct arena *arena);

static inline const char *pg_next_text(struct pg_rows *rows, struct arena *arena)
{
    return (const char *)pg_next_bytes(rows, arena).data;
}
