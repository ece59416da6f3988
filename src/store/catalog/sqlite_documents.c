#include "store/catalog/sqlite_documents.h"

struct pyro_error *documents_create(struct connection *db)
{
    return sql_script(db, "CREATE TABLE IF NOT EXISTS documents (tenant TEXT NOT NULL,"
                          "  kind TEXT NOT NULL, name TEXT NOT NULL, time_ms INTEGER NOT NULL,"
                          "  blob INTEGER NOT NULL, blob_len INTEGER NOT NULL, value BLOB,"
                          "  UNIQUE (tenant, kind, name))");
}

#define SELECT_DOCUMENTS                                                                           \
    "SELECT name, value, time_ms, blob, blob_len, tenant, kind FROM documents WHERE "

struct pyro_error *documents_select(struct connection *db, struct shelf_key shelf, const char *name,
                                    struct arena *arena, document_list *out)
{
    const char *sql = SELECT_DOCUMENTS "?1 IS NULL AND kind = ifnull(?2, kind) AND ?3 IS NULL";
    if (name)
        sql = SELECT_DOCUMENTS "tenant = ?1 AND kind = ?2 AND name = ?3";
    else if (shelf.tenant)
        sql = SELECT_DOCUMENTS "tenant = ?1 AND kind = ?2 AND ?3 IS NULL ORDER BY time_ms, rowid";
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, sql, SQL_VALUES(SQL_TEXT(shelf.tenant), SQL_TEXT(shelf.kind), SQL_TEXT(name)),
               &rows);
    while (rows_next(&rows)) {
        struct document document = {.time_ms = rows_int(&rows, 2),
                                    .blob = (uint64_t)rows_int(&rows, 3),
                                    .blob_len = (uint64_t)rows_int(&rows, 4)};
        document.name = rows_copy(&rows, 0, arena, &(size_t){0});
        document.value = rows_copy(&rows, 1, arena, &document.len);
        document.shelf = (struct shelf_key){rows_copy(&rows, 5, arena, &(size_t){0}),
                                            rows_copy(&rows, 6, arena, &(size_t){0})};
        if (!document.name || !document.value || !document.shelf.tenant || !document.shelf.kind ||
            !vec_push(out, document))
            return error_no_memory();
    }
    return rows_error(&rows);
}

static struct pyro_error *apply(struct connection *db, const struct document_change *change)
{
    struct shelf_key shelf = change->shelf;
    const struct document *document = &change->document;
    if (change->is_removal)
        return sql_run(
            db, "DELETE FROM documents WHERE tenant = ? AND kind = ? AND name = ?",
            SQL_VALUES(SQL_TEXT(shelf.tenant), SQL_TEXT(shelf.kind), SQL_TEXT(document->name)));
    return sql_run(db, "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, ?)",
                   SQL_VALUES(SQL_TEXT(shelf.tenant), SQL_TEXT(shelf.kind),
                              SQL_TEXT(document->name), SQL_INT(document->time_ms),
                              SQL_INT(document->blob), SQL_INT(document->blob_len),
                              SQL_BLOB(document->value, document->len)));
}

struct pyro_error *documents_apply(struct connection *db, const struct document_change *changes,
                                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(apply(db, &changes[i]));
    return NULL;
}
