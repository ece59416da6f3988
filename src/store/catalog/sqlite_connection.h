// One SQLite connection with its prepared statements, for one thread at a time.
#pragma once

#include <sqlite3.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"

struct connection {
    sqlite3 *db;
    struct map statements;   // by the address of their text
    struct connection *next; // for whoever keeps idle ones
};

/** A parameter of a statement. Its bytes must stay until the statement is finished. */
struct sql_value {
    int type; // SQLITE_INTEGER, SQLITE_TEXT or SQLITE_BLOB; 0 ends a list
    int64_t number;
    const void *data; // NULL is SQL's NULL
    size_t len;
};

#define SQL_INT(value) ((struct sql_value){SQLITE_INTEGER, .number = (int64_t)(value)})
#define SQL_TEXT(text) ((struct sql_value){SQLITE_TEXT, .data = (text)})
#define SQL_BLOB(bytes, size) ((struct sql_value){SQLITE_BLOB, .data = (bytes), .len = (size)})
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__, {0}})

/** The result of a statement. Declare it AUTO(rows_finish), and zeroed. */
struct rows {
    sqlite3_stmt *statement;
    int status;
};

/** `flags` are those of sqlite3_open_v2(). */
struct pyro_error *connection_open(const char *path, int flags, struct connection **out);
void connection_close(struct connection *connection);
DEFINE_RELEASE(connection_release, struct connection, connection_close)

/** Says whether to wait for other connections, as a new one does. */
void connection_set_patience(struct connection *connection, bool waits);

/** Runs any number of statements, without keeping them prepared. */
struct pyro_error *sql_script(struct connection *connection, const char *sql);

/** Starts a statement. `sql` must be static, and `values` may be NULL. */
void sql_select(struct connection *connection, const char *sql, const struct sql_value *values,
                struct rows *out);

/** Moves to the next row. When there is none, ask rows_error() whether that was a failure. */
bool rows_next(struct rows *rows);
struct pyro_error *rows_error(const struct rows *rows);
void rows_finish(struct rows *rows);

static inline int64_t rows_int(const struct rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

/** Returns a column's bytes with a NUL after them, or NULL when out of memory. */
const char *rows_copy(const struct rows *rows, int column, struct arena *arena, size_t *len);

/** Runs a statement that gives no rows. */
struct pyro_error *sql_run(struct connection *connection, const char *sql,
                           const struct sql_value *values);

/** Gives the first column of the first row, or 0 if there is no row. */
struct pyro_error *sql_number(struct connection *connection, const char *sql,
                              const struct sql_value *values, int64_t *out);

/** Ends the open transaction, if there is one, and drops its changes. */
void sql_rollback(struct connection *connection);
