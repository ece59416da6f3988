#include "store/catalog/sqlite_connection.h"

enum {
    BUSY_TIMEOUT_MS = 10000
};

static struct pyro_error *error_of(int status)
{
    if (status == SQLITE_NOMEM)
        return error_no_memory();
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)
        return error_new(PYRO_ERROR_CORRUPT,
                         "the catalog is damaged (%s); restore it from a backup",
                         sqlite3_errstr(status));
    return error_new(PYRO_ERROR_UNAVAILABLE, "the catalog: %s", sqlite3_errstr(status));
}

void connection_set_patience(struct connection *connection, bool waits)
{
    sqlite3_busy_timeout(connection->db, waits ? BUSY_TIMEOUT_MS : 0);
}

struct pyro_error *connection_open(const char *path, int flags, struct connection **out)
{
    AUTO(connection_release) struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return error_no_memory();
    int status = sqlite3_open_v2(path, &connection->db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (status != SQLITE_OK)
        return error_of(status);
    connection_set_patience(connection, true);
    *out = TAKE(connection);
    return NULL;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    map_each (entry, &connection->statements)
        sqlite3_finalize(entry->pointer);
    map_deinit(&connection->statements);
    sqlite3_close(connection->db);
    free(connection);
}

struct pyro_error *sql_script(struct connection *connection, const char *sql)
{
    int status = sqlite3_exec(connection->db, sql, NULL, NULL, NULL);
    return status == SQLITE_OK ? NULL : error_of(status);
}

static int prepare(struct connection *connection, const char *sql, sqlite3_stmt **out)
{
    struct map_entry *entry = map_put(&connection->statements, (uintptr_t)sql);
    if (!entry)
        return SQLITE_NOMEM;
    *out = entry->pointer;
    if (*out)
        return SQLITE_OK;
    int status = sqlite3_prepare_v3(connection->db, sql, -1, SQLITE_PREPARE_PERSISTENT, out, NULL);
    entry->pointer = *out;
    return status;
}

static int bind(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, value->number);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, index, value->data, value->len, SQLITE_STATIC);
}

void sql_select(struct connection *connection, const char *sql, const struct sql_value *values,
                struct rows *out)
{
    out->status = prepare(connection, sql, &out->statement);
    for (int i = 0; out->status == SQLITE_OK && values && values[i].type; i++)
        out->status = bind(out->statement, i + 1, &values[i]);
}

bool rows_next(struct rows *rows)
{
    if (rows->status == SQLITE_OK || rows->status == SQLITE_ROW)
        rows->status = sqlite3_step(rows->statement);
    return rows->status == SQLITE_ROW;
}

struct pyro_error *rows_error(const struct rows *rows)
{
    return rows->status == SQLITE_ROW || rows->status == SQLITE_DONE ? NULL
                                                                     : error_of(rows->status);
}

void rows_finish(struct rows *rows)
{
    sqlite3_reset(rows->statement);
}

const char *rows_copy(const struct rows *rows, int column, struct arena *arena, size_t *len)
{
    const void *data = sqlite3_column_blob(rows->statement, column);
    *len = (size_t)sqlite3_column_bytes(rows->statement, column);
    return data || !*len ? arena_copy(arena, data ?: "", *len) : NULL;
}

struct pyro_error *sql_number(struct connection *connection, const char *sql,
                              const struct sql_value *values, int64_t *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(connection, sql, values, &rows);
    *out = rows_next(&rows) ? rows_int(&rows, 0) : 0;
    return rows_error(&rows);
}

struct pyro_error *sql_run(struct connection *connection, const char *sql,
                           const struct sql_value *values)
{
    int64_t unused;
    return sql_number(connection, sql, values, &unused);
}

void sql_rollback(struct connection *connection)
{
    if (!sqlite3_get_autocommit(connection->db))
        pyro_error_destroy(sql_run(connection, "ROLLBACK", NULL));
}
