#include "store/catalog/sqlite_tables.h"

// A creation that was interrupted is run again, hence IF NOT EXISTS.
static const char SCHEMA[] =
    "CREATE TABLE IF NOT EXISTS counters (id INTEGER PRIMARY KEY,"
    "  segment INTEGER NOT NULL, bundle INTEGER NOT NULL, settled INTEGER NOT NULL);"
    "INSERT OR IGNORE INTO counters VALUES (1, 0, 0, 0);"
    "CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY,"
    "  size INTEGER NOT NULL, parts INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS bundles (id INTEGER PRIMARY KEY,"
    "  tenant TEXT NOT NULL, service TEXT NOT NULL, name TEXT NOT NULL,"
    "  first_ms INTEGER NOT NULL, last_ms INTEGER NOT NULL, written_ms INTEGER NOT NULL,"
    "  kept_until_ms INTEGER NOT NULL, size INTEGER NOT NULL, index_len INTEGER NOT NULL,"
    "  weight INTEGER NOT NULL, is_thinned INTEGER NOT NULL);"
    "CREATE INDEX IF NOT EXISTS bundles_by_key ON bundles (tenant, service, name);"
    "CREATE TABLE IF NOT EXISTS parts (bundle INTEGER, segment INTEGER,"
    "  additions_at INTEGER NOT NULL, additions_len INTEGER NOT NULL,"
    "  vectors_at INTEGER NOT NULL, vectors_len INTEGER NOT NULL, part_index BLOB NOT NULL,"
    "  PRIMARY KEY (bundle, segment)) WITHOUT ROWID;"
    // The client's time leads the key, so that uploads which arrive together share a page.
    "CREATE TABLE IF NOT EXISTS uploads (time_ns INTEGER, hash_low INTEGER, hash_high INTEGER,"
    "  written_ms INTEGER NOT NULL, PRIMARY KEY (time_ns, hash_low, hash_high)) WITHOUT ROWID;";

struct pyro_error *tables_create(struct connection *db)
{
    return sql_script(db, SCHEMA);
}

struct pyro_error *tables_touch(struct connection *db)
{
    return sql_run(db, "UPDATE counters SET settled = settled + 1", NULL);
}

static struct pyro_error *put_bundle(struct connection *db, const struct catalog_bundle *bundle)
{
    TRY(sql_run(db, "UPDATE counters SET bundle = ?1 WHERE bundle < ?1",
                SQL_VALUES(SQL_INT(bundle->id))));
    return sql_run(
        db,
        "INSERT INTO bundles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
        "  SET first_ms = min(first_ms, ?5), last_ms = max(last_ms, ?6), written_ms = ?7,"
        "  kept_until_ms = max(kept_until_ms, ?8)",
        SQL_VALUES(SQL_INT(bundle->id), SQL_TEXT(bundle->key.tenant), SQL_TEXT(bundle->key.service),
                   SQL_TEXT(bundle->key.name), SQL_INT(bundle->first_ms), SQL_INT(bundle->last_ms),
                   SQL_INT(bundle->written_ms), SQL_INT(bundle->kept_until_ms),
                   SQL_INT(bundle->size), SQL_INT(bundle->index_len), SQL_INT(bundle->weight),
                   SQL_INT(bundle->is_thinned)));
}

struct pyro_error *tables_insert(struct connection *db, const struct catalog_commit *commit)
{
    TRY(sql_run(db, "UPDATE counters SET segment = ?", SQL_VALUES(SQL_INT(commit->segment))));
    TRY(sql_run(
        db, "INSERT INTO segments VALUES (?, ?, ?)",
        SQL_VALUES(SQL_INT(commit->segment), SQL_INT(commit->size), SQL_INT(commit->epochs.len))));
    vec_each (epoch, &commit->epochs) {
        const struct catalog_part *part = epoch->parts;
        TRY(put_bundle(db, epoch));
        TRY(sql_run(db, "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?, ?)",
                    SQL_VALUES(SQL_INT(epoch->id), SQL_INT(commit->segment),
                               SQL_INT(part->additions.offset), SQL_INT(part->additions.len),
                               SQL_INT(part->vectors.offset), SQL_INT(part->vectors.len),
                               SQL_BLOB(part->index, part->index_len))));
    }
    vec_each (key, &commit->uploads)
        TRY(sql_run(db, "INSERT OR REPLACE INTO uploads VALUES (?, ?, ?, ?)",
                    SQL_VALUES(SQL_INT(key->time_ns), SQL_INT(key->hash[0]), SQL_INT(key->hash[1]),
                               SQL_INT(commit->now_ms))));
    return NULL;
}

struct pyro_error *tables_has_upload(struct connection *db, const struct upload_key *key,
                                     int64_t since_ms, bool *out)
{
    int64_t found;
    TRY(sql_number(db,
                   "SELECT 1 FROM uploads"
                   "  WHERE time_ns = ? AND hash_low = ? AND hash_high = ? AND written_ms >= ?",
                   SQL_VALUES(SQL_INT(key->time_ns), SQL_INT(key->hash[0]), SQL_INT(key->hash[1]),
                              SQL_INT(since_ms)),
                   &found));
    *out = found;
    return NULL;
}

struct pyro_error *tables_forget_uploads(struct connection *db, int64_t before_ms)
{
    return sql_run(db, "DELETE FROM uploads WHERE written_ms < ?", SQL_VALUES(SQL_INT(before_ms)));
}

static uint64_t rows_id(const struct rows *rows, int column)
{
    return (uint64_t)rows_int(rows, column);
}

struct pyro_error *tables_last_ids(struct connection *db, struct catalog_ids *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, "SELECT segment, bundle FROM counters", NULL, &rows);
    *out = (struct catalog_ids){0};
    if (rows_next(&rows))
        *out = (struct catalog_ids){rows_id(&rows, 0), rows_id(&rows, 1)};
    return rows_error(&rows);
}

static struct pyro_error *read_parts(struct connection *db, struct arena *arena,
                                     struct catalog_bundle *epoch)
{
    AUTO(vec_deinit) VEC(struct catalog_part) parts = {0};
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db,
               "SELECT segment, additions_at, additions_len, vectors_at, vectors_len, part_index"
               "  FROM parts WHERE bundle = ? ORDER BY segment",
               SQL_VALUES(SQL_INT(epoch->id)), &rows);
    while (rows_next(&rows)) {
        uint64_t segment = rows_id(&rows, 0);
        struct catalog_part part = {{segment, rows_id(&rows, 1), (uint32_t)rows_id(&rows, 2)},
                                    {segment, rows_id(&rows, 3), (uint32_t)rows_id(&rows, 4)}};
        part.index = rows_copy(&rows, 5, arena, &part.index_len);
        if (!part.index || !vec_push(&parts, part))
            return error_no_memory();
    }
    epoch->parts = (void *)arena_copy(arena, parts.items, parts.len * sizeof *parts.items);
    epoch->part_count = parts.len;
    return epoch->parts ? rows_error(&rows) : error_no_memory();
}

#define SELECT_BUNDLES(test)                                                                       \
    "SELECT * FROM bundles WHERE " test " AND name = ifnull(?3, name)"                             \
    "  AND (?6 OR (last_ms >= ?4 AND first_ms <= ?5))"

// Several statements, as the planner uses an index only for a plain equality.
static const char *select_bundles(const struct catalog_filter *filter)
{
    if (filter->id)
        return SELECT_BUNDLES("id = ?6");
    if (filter->key.service)
        return SELECT_BUNDLES("tenant = ?1 AND service = ?2");
    return filter->key.tenant ? SELECT_BUNDLES("tenant = ?1") : SELECT_BUNDLES("1");
}

struct pyro_error *tables_bundles(struct connection *db, const struct catalog_filter *filter,
                                  struct arena *arena, bundle_list *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, select_bundles(filter),
               SQL_VALUES(SQL_TEXT(filter->key.tenant), SQL_TEXT(filter->key.service),
                          SQL_TEXT(filter->key.name), SQL_INT(filter->start_ms),
                          SQL_INT(filter->end_ms), SQL_INT(filter->id)),
               &rows);
    for (size_t len; rows_next(&rows);) {
        struct catalog_bundle bundle = {
            .id = rows_id(&rows, 0),
            .key = {rows_copy(&rows, 1, arena, &len), rows_copy(&rows, 2, arena, &len),
                    rows_copy(&rows, 3, arena, &len)},
            .first_ms = rows_int(&rows, 4),
            .last_ms = rows_int(&rows, 5),
            .written_ms = rows_int(&rows, 6),
            .kept_until_ms = rows_int(&rows, 7),
            .size = rows_id(&rows, 8),
            .index_len = (uint32_t)rows_id(&rows, 9),
            .weight = rows_id(&rows, 10),
            .is_thinned = rows_int(&rows, 11),
        };
        if (filter->with_parts && !bundle.size)
            TRY(read_parts(db, arena, &bundle));
        if (!bundle.key.tenant || !bundle.key.service || !bundle.key.name || !vec_push(out, bundle))
            return error_no_memory();
    }
    return rows_error(&rows);
}

static struct pyro_error *remove_bundle(struct connection *db, uint64_t id, id_list *freed)
{
    const struct sql_value *bundle = SQL_VALUES(SQL_INT(id));
    int64_t size;
    TRY(sql_number(db, "SELECT size FROM bundles WHERE id = ?", bundle, &size));
    TRY(sql_run(db, "DELETE FROM bundles WHERE id = ?", bundle));
    if (size)
        return vec_push(freed, FILE_OF_BLOCK(id)) ? NULL : error_no_memory();
#define ITS_SEGMENTS "id IN (SELECT segment FROM parts WHERE bundle = ?)"
    TRY(sql_run(db, "UPDATE segments SET parts = parts - 1 WHERE " ITS_SEGMENTS, bundle));
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, "DELETE FROM segments WHERE parts = 0 AND " ITS_SEGMENTS " RETURNING id", bundle,
               &rows);
    while (rows_next(&rows))
        if (!vec_push(freed, rows_id(&rows, 0)))
            return error_no_memory();
    TRY(rows_error(&rows));
    return sql_run(db, "DELETE FROM parts WHERE bundle = ?", bundle);
}

struct pyro_error *tables_replace(struct connection *db, const struct catalog_change *change,
                                  id_list *freed)
{
    vec_each (id, &change->removed)
        TRY(remove_bundle(db, *id, freed));
    vec_each (block, &change->added)
        TRY(put_bundle(db, block));
    return NULL;
}

struct pyro_error *tables_files(struct connection *db, struct catalog_files *out)
{
    TRY(tables_last_ids(db, &out->last));
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db,
               "SELECT 0, id, size FROM segments"
               "  UNION ALL SELECT 1, id, size FROM bundles WHERE size ORDER BY 1, 2",
               NULL, &rows);
    while (rows_next(&rows)) {
        uint64_t id = rows_id(&rows, 1);
        struct catalog_file file = {rows_int(&rows, 0) ? FILE_OF_BLOCK(id) : id, rows_id(&rows, 2)};
        if (!vec_push(&out->all, file))
            return error_no_memory();
    }
    return rows_error(&rows);
}

struct pyro_error *tables_usage(struct connection *db, struct catalog_usage *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db,
               "SELECT (SELECT sum(size) FROM segments), (SELECT sum(size) FROM bundles),"
               "  (SELECT sum(blob_len) FROM documents), (page_count - freelist_count) * page_size"
               "  FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
               NULL, &rows);
    *out = (struct catalog_usage){0};
    if (rows_next(&rows))
        *out = (struct catalog_usage){rows_id(&rows, 0), rows_id(&rows, 1), rows_id(&rows, 2),
                                      rows_id(&rows, 3)};
    return rows_error(&rows);
}

struct pyro_error *tables_times(struct connection *db, const char *tenant,
                                struct catalog_times *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, "SELECT count(*), min(first_ms), max(last_ms) FROM bundles WHERE tenant = ?",
               SQL_VALUES(SQL_TEXT(tenant)), &rows);
    *out = (struct catalog_times){0};
    if (rows_next(&rows))
        *out = (struct catalog_times){rows_int(&rows, 0), rows_int(&rows, 1), rows_int(&rows, 2)};
    return rows_error(&rows);
}
