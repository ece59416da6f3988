// The catalog in SQLite, in WAL mode, so that queries and the writer never wait for each other.
//
// SQLite before 3.51.3 can corrupt a WAL when two connections write or checkpoint at once. One
// connection does both here, and each query borrows another that is read-only.
#include <pthread.h>
#include <string.h>

#include "store/catalog/sqlite_documents.h"
#include "store/catalog/sqlite_tables.h"

struct sqlite_catalog {
    struct catalog catalog;
    char *path;
    struct connection *writer;
    pthread_mutex_t writer_lock;
    pthread_mutex_t lock; // guards idle_readers
    struct connection *idle_readers;
};

/** A read-only connection on loan. */
struct loan {
    struct sqlite_catalog *from;
    struct connection *db;
};

static struct sqlite_catalog *sqlite_of(struct catalog *catalog)
{
    return CONTAINER_OF(catalog, struct sqlite_catalog, catalog);
}

// Starts a transaction, in which every statement sees the same commits.
static struct pyro_error *borrow(struct catalog *catalog, struct loan *loan)
{
    struct sqlite_catalog *from = loan->from = sqlite_of(catalog);
    pthread_mutex_lock(&from->lock);
    loan->db = from->idle_readers;
    if (loan->db)
        from->idle_readers = loan->db->next;
    pthread_mutex_unlock(&from->lock);
    if (!loan->db)
        TRY(connection_open(from->path, SQLITE_OPEN_READONLY, &loan->db));
    return sql_run(loan->db, "BEGIN", NULL);
}

static void give_back(struct loan *loan)
{
    if (!loan->db)
        return;
    sql_rollback(loan->db);
    pthread_mutex_lock(&loan->from->lock);
    loan->db->next = loan->from->idle_readers;
    loan->from->idle_readers = loan->db;
    pthread_mutex_unlock(&loan->from->lock);
}

// Documents are written from any thread, by the one connection that also commits segments.
static struct sqlite_catalog *hold_writer(struct catalog *catalog)
{
    pthread_mutex_lock(&sqlite_of(catalog)->writer_lock);
    return sqlite_of(catalog);
}

static void release_writer(struct sqlite_catalog **sqlite)
{
    pthread_mutex_unlock(&(*sqlite)->writer_lock);
}

// Commits the open transaction, unless `err` says that its statements failed.
static struct pyro_error *end_transaction(struct connection *db, struct pyro_error *err)
{
    if (!err)
        err = sql_run(db, "COMMIT", NULL);
    sql_rollback(db);
    return err;
}

static struct pyro_error *commit_segment(struct catalog *catalog,
                                         const struct catalog_commit *commit)
{
    AUTO(release_writer) struct sqlite_catalog *sqlite = hold_writer(catalog);
    struct connection *db = sqlite->writer;
    TRY(sql_run(db, "BEGIN IMMEDIATE", NULL));
    return end_transaction(db, tables_insert(db, commit));
}

// A commit whose flush failed may still lie whole in the WAL, where a restart would find it. The
// next transaction is written over it.
static struct pyro_error *settle(struct catalog *catalog)
{
    AUTO(release_writer) struct sqlite_catalog *sqlite = hold_writer(catalog);
    struct connection *db = sqlite->writer;
    TRY(sql_run(db, "BEGIN IMMEDIATE", NULL));
    return end_transaction(db, tables_touch(db));
}

static struct pyro_error *find_uploads(struct catalog *catalog, const upload_key_list *keys,
                                       int64_t since_ms, bool *are_found)
{
    AUTO(release_writer) struct sqlite_catalog *sqlite = hold_writer(catalog);
    vec_each (key, keys)
        TRY(tables_has_upload(sqlite->writer, key, since_ms, are_found++));
    return NULL;
}

static struct pyro_error *last_ids(struct catalog *catalog, struct catalog_ids *out)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    return tables_last_ids(loan.db, out);
}

static struct pyro_error *bundles(struct catalog *catalog, const struct catalog_filter *filter,
                                  struct arena *arena, bundle_list *out)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    return tables_bundles(loan.db, filter, arena, out);
}

static struct pyro_error *replace(struct catalog *catalog, const struct catalog_change *change,
                                  id_list *freed)
{
    AUTO(release_writer) struct sqlite_catalog *sqlite = hold_writer(catalog);
    TRY(sql_run(sqlite->writer, "BEGIN IMMEDIATE", NULL));
    return end_transaction(sqlite->writer, tables_replace(sqlite->writer, change, freed));
}

static struct pyro_error *files(struct catalog *catalog, struct catalog_files *out)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    return tables_files(loan.db, out);
}

static struct pyro_error *usage(struct catalog *catalog, struct catalog_usage *out)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    return tables_usage(loan.db, out);
}

// The checkpoint does not wait for queries, as uploads would have to wait with it.
static struct pyro_error *tidy(struct catalog *catalog, int64_t forget_before_ms)
{
    AUTO(release_writer) struct sqlite_catalog *sqlite = hold_writer(catalog);
    TRY(tables_forget_uploads(sqlite->writer, forget_before_ms));
    TRY(sql_script(sqlite->writer, "PRAGMA incremental_vacuum"));
    connection_set_patience(sqlite->writer, false);
    sqlite3_wal_checkpoint_v2(sqlite->writer->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    connection_set_patience(sqlite->writer, true);
    return NULL;
}

static struct pyro_error *times(struct catalog *catalog, const char *tenant,
                                struct catalog_times *out)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    return tables_times(loan.db, tenant, out);
}

static struct pyro_error *read_documents(struct catalog *catalog, struct shelf_key shelf,
                                         const char *name, struct arena *arena, document_list *out)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    return documents_select(loan.db, shelf, name, arena, out);
}

static struct pyro_error *change_documents(struct catalog *catalog,
                                           const struct document_change *changes, size_t count)
{
    AUTO(release_writer) struct sqlite_catalog *sqlite = hold_writer(catalog);
    TRY(sql_run(sqlite->writer, "BEGIN IMMEDIATE", NULL));
    return end_transaction(sqlite->writer, documents_apply(sqlite->writer, changes, count));
}

static void close_catalog(struct catalog *catalog)
{
    struct sqlite_catalog *sqlite = sqlite_of(catalog);
    while (sqlite->idle_readers) {
        struct connection *reader = sqlite->idle_readers;
        sqlite->idle_readers = reader->next;
        connection_close(reader);
    }
    connection_close(sqlite->writer); // the last to close folds the WAL into the file
    pthread_mutex_destroy(&sqlite->writer_lock);
    pthread_mutex_destroy(&sqlite->lock);
    free(sqlite->path);
    free(sqlite);
}

static struct pyro_error *open_writer(struct sqlite_catalog *sqlite, bool create)
{
    int flags = SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0);
    TRY(connection_open(sqlite->path, flags, &sqlite->writer));
    TRY(sql_script(sqlite->writer, "PRAGMA synchronous = FULL;"
                                   "PRAGMA journal_size_limit = 8388608;"
                                   "PRAGMA temp_store = MEMORY"));
    if (create) {
        TRY(sql_script(sqlite->writer, "PRAGMA auto_vacuum = INCREMENTAL;"
                                       "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE"));
        return end_transaction(sqlite->writer,
                               tables_create(sqlite->writer) ?: documents_create(sqlite->writer));
    }
    int64_t tables;
    TRY(sql_number(sqlite->writer, "SELECT count(*) FROM sqlite_master WHERE name = 'bundles'",
                   NULL, &tables));
    return tables ? NULL
                  : error_new(PYRO_ERROR_CORRUPT, "the catalog is empty; restore it from a backup");
}

struct pyro_error *catalog_open_sqlite(const char *path, enum catalog_access access_wanted,
                                       struct catalog **out)
{
    static const struct catalog_ops ops = {
        .commit = commit_segment,
        .settle = settle,
        .find_uploads = find_uploads,
        .last_ids = last_ids,
        .bundles = bundles,
        .replace = replace,
        .files = files,
        .usage = usage,
        .tidy = tidy,
        .times = times,
        .read_documents = read_documents,
        .change_documents = change_documents,
        .close = close_catalog,
    };
    bool create = access_wanted == CATALOG_CREATE;
    if (!create && access(path, F_OK))
        return error_new(PYRO_ERROR_CORRUPT, "%s is missing; restore it from a backup", path);
    struct sqlite_catalog *sqlite = malloc(sizeof *sqlite);
    if (!sqlite)
        return error_no_memory();
    *sqlite = (struct sqlite_catalog){{&ops},
                                      strdup(path),
                                      .writer_lock = PTHREAD_MUTEX_INITIALIZER,
                                      .lock = PTHREAD_MUTEX_INITIALIZER};
    struct pyro_error *err = !sqlite->path                   ? error_no_memory()
                             : access_wanted == CATALOG_READ ? NULL
                                                             : open_writer(sqlite, create);
    if (err) {
        close_catalog(&sqlite->catalog);
        return error_wrap(err, "%s", path);
    }
    *out = &sqlite->catalog;
    return NULL;
}

struct pyro_error *catalog_copy_sqlite(struct catalog *catalog, const char *path)
{
    AUTO(connection_release) struct connection *from = NULL;
    AUTO(connection_release) struct connection *copy = NULL;
    TRY(connection_open(sqlite_of(catalog)->path, SQLITE_OPEN_READONLY, &from));
    TRY(sql_run(from, "VACUUM INTO ?", SQL_VALUES(SQL_TEXT(path))));
    // This also flushes it.
    TRY(connection_open(path, SQLITE_OPEN_READWRITE, &copy));
    return sql_script(copy, "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL");
}

struct pyro_error *catalog_check_sqlite(struct catalog *catalog)
{
    AUTO(give_back) struct loan loan = {0};
    TRY(borrow(catalog, &loan));
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(loan.db, "PRAGMA integrity_check(1)", NULL, &rows);
    if (!rows_next(&rows))
        return rows_error(&rows);
    const char *verdict = (const char *)sqlite3_column_text(rows.statement, 0) ?: "";
    return strcmp(verdict, "ok") ? error_new(PYRO_ERROR_CORRUPT, "%s", verdict) : NULL;
}
