#include "store/catalog/sqlite_tables.h"

// A creation that was interrupted is run again, hence IF NOT EXISTS.
static const char SCHEMA[] =
    "CREATE TABLE IF NOT EXISTS settled (id INTEGER PRIMARY KEY, count INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS tenants (name TEXT PRIMARY KEY,"
    "  oldest_ms INTEGER NOT NULL, newest_ms INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY,"
    "  size INTEGER NOT NULL, written_ms INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS dictionaries (id INTEGER PRIMARY KEY,"
    "  tenant TEXT NOT NULL, service TEXT NOT NULL, day INTEGER NOT NULL);"
    "CREATE TABLE IF NOT EXISTS additions (dictionary INTEGER, segment INTEGER,"
    "  start INTEGER NOT NULL, len INTEGER NOT NULL,"
    "  PRIMARY KEY (dictionary, segment)) WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS series (id INTEGER PRIMARY KEY,"
    "  tenant TEXT NOT NULL, service TEXT NOT NULL, type TEXT NOT NULL, labels BLOB NOT NULL,"
    "  UNIQUE (tenant, service, type, labels));"
    "CREATE TABLE IF NOT EXISTS profiles (series INTEGER, time_ms INTEGER,"
    "  segment INTEGER, start INTEGER, len INTEGER NOT NULL, dictionary INTEGER NOT NULL,"
    "  total INTEGER NOT NULL, duration_ns INTEGER NOT NULL, source INTEGER NOT NULL,"
    "  PRIMARY KEY (series, time_ms, segment, start)) WITHOUT ROWID;"
    // The client's time leads the key, so that uploads which arrive together share a page.
    "CREATE TABLE IF NOT EXISTS uploads (time_ns INTEGER, hash_low INTEGER, hash_high INTEGER,"
    "  written_ms INTEGER NOT NULL, PRIMARY KEY (time_ns, hash_low, hash_high)) WITHOUT ROWID;"
    "CREATE INDEX IF NOT EXISTS uploads_by_age ON uploads (written_ms);";

struct pyro_error *tables_create(struct connection *db)
{
    return sql_script(db, SCHEMA);
}

struct pyro_error *tables_touch(struct connection *db)
{
    return sql_run(
        db, "INSERT INTO settled VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET count = count + 1",
        NULL);
}

static struct pyro_error *insert_addition(struct connection *db,
                                          const struct catalog_addition *addition)
{
    TRY(sql_run(db, "INSERT OR IGNORE INTO dictionaries VALUES (?, ?, ?, ?)",
                SQL_VALUES(SQL_INT(addition->dictionary), SQL_TEXT(addition->tenant),
                           SQL_TEXT(addition->service), SQL_INT(addition->day))));
    const struct place *place = &addition->place;
    if (!place->len)
        return NULL;
    return sql_run(db, "INSERT INTO additions VALUES (?, ?, ?, ?)",
                   SQL_VALUES(SQL_INT(addition->dictionary), SQL_INT(place->segment),
                              SQL_INT(place->offset), SQL_INT(place->len)));
}

static struct pyro_error *find_or_add_series(struct connection *db,
                                             const struct catalog_series *series, int64_t *id)
{
    const struct sql_value *key =
        SQL_VALUES(SQL_TEXT(series->tenant), SQL_TEXT(series->service), SQL_TEXT(series->type),
                   SQL_BLOB(series->labels, series->labels_len));
    TRY(sql_number(
        db, "SELECT id FROM series WHERE tenant = ? AND service = ? AND type = ? AND labels = ?",
        key, id));
    if (*id)
        return NULL;
    TRY(sql_run(db, "INSERT INTO series VALUES (NULL, ?, ?, ?, ?)", key));
    *id = sqlite3_last_insert_rowid(db->db);
    return NULL;
}

static struct pyro_error *insert_profile(struct connection *db,
                                         const struct catalog_new_profile *row)
{
    const struct catalog_profile *profile = &row->profile;
    int64_t series;
    TRY(find_or_add_series(db, &row->series, &series));
    TRY(sql_run(db, "INSERT INTO profiles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                SQL_VALUES(SQL_INT(series), SQL_INT(profile->time_ms),
                           SQL_INT(profile->place.segment), SQL_INT(profile->place.offset),
                           SQL_INT(profile->place.len), SQL_INT(profile->dictionary),
                           SQL_INT(profile->total), SQL_INT(profile->duration_ns),
                           SQL_INT(profile->source))));
    return sql_run(db,
                   "INSERT INTO tenants VALUES (?1, ?2, ?2) ON CONFLICT (name) DO UPDATE"
                   "  SET oldest_ms = min(oldest_ms, ?2), newest_ms = max(newest_ms, ?2)"
                   "  WHERE ?2 NOT BETWEEN oldest_ms AND newest_ms",
                   SQL_VALUES(SQL_TEXT(row->series.tenant), SQL_INT(profile->time_ms)));
}

struct pyro_error *tables_insert(struct connection *db, const struct catalog_commit *commit)
{
    TRY(sql_run(
        db, "INSERT INTO segments VALUES (?, ?, ?)",
        SQL_VALUES(SQL_INT(commit->segment), SQL_INT(commit->size), SQL_INT(commit->now_ms))));
    vec_each (addition, &commit->additions)
        TRY(insert_addition(db, addition));
    vec_each (profile, &commit->profiles)
        TRY(insert_profile(db, profile));
    TRY(sql_run(db, "DELETE FROM uploads WHERE written_ms < ?",
                SQL_VALUES(SQL_INT(commit->forget_before_ms))));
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

struct pyro_error *tables_last_ids(struct connection *db, struct catalog_ids *out)
{
    int64_t segment, dictionary;
    TRY(sql_number(db, "SELECT max(id) FROM segments", NULL, &segment));
    TRY(sql_number(db, "SELECT max(id) FROM dictionaries", NULL, &dictionary));
    *out = (struct catalog_ids){(uint64_t)segment, (uint64_t)dictionary};
    return NULL;
}

static struct place place_in(const struct rows *rows)
{
    return (struct place){(uint64_t)rows_int(rows, 0), (uint64_t)rows_int(rows, 1),
                          (uint32_t)rows_int(rows, 2)};
}

static struct pyro_error *scan_profiles(struct connection *db, const struct catalog_scan *scan,
                                        int64_t series)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db,
               "SELECT segment, start, len, time_ms, duration_ns, total, dictionary, source"
               "  FROM profiles WHERE series = ? AND time_ms BETWEEN ? AND ? ORDER BY time_ms",
               SQL_VALUES(SQL_INT(series), SQL_INT(scan->start_ms), SQL_INT(scan->end_ms)), &rows);
    while (rows_next(&rows)) {
        struct catalog_profile profile = {
            .place = place_in(&rows),
            .time_ms = rows_int(&rows, 3),
            .duration_ns = rows_int(&rows, 4),
            .total = rows_int(&rows, 5),
            .dictionary = (uint64_t)rows_int(&rows, 6),
            .source = (uint32_t)rows_int(&rows, 7),
        };
        TRY(scan->on_profile(scan->context, &profile));
    }
    return rows_error(&rows);
}

// Two statements, as the planner uses the index on `service` only for a plain equality.
#define SELECT_SERIES(service_test)                                                                \
    "SELECT id, labels FROM series WHERE tenant = ?1 AND " service_test                            \
    "  AND (?3 IS NULL OR type = ?3)"                                                              \
    "  AND EXISTS (SELECT 1 FROM profiles WHERE series = id AND time_ms BETWEEN ?4 AND ?5)"

struct pyro_error *tables_scan(struct connection *db, const struct catalog_scan *scan)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, scan->service ? SELECT_SERIES("service = ?2") : SELECT_SERIES("?2 IS NULL"),
               SQL_VALUES(SQL_TEXT(scan->tenant), SQL_TEXT(scan->service), SQL_TEXT(scan->type),
                          SQL_INT(scan->start_ms), SQL_INT(scan->end_ms)),
               &rows);
    while (rows_next(&rows)) {
        const void *labels = sqlite3_column_blob(rows.statement, 1);
        size_t len = (size_t)sqlite3_column_bytes(rows.statement, 1);
        bool wanted = false;
        TRY(scan->on_series(scan->context, labels, len, &wanted));
        if (wanted)
            TRY(scan_profiles(db, scan, rows_int(&rows, 0)));
    }
    return rows_error(&rows);
}

struct pyro_error *tables_additions(struct connection *db, uint64_t dictionary, place_list *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db,
               "SELECT segment, start, len FROM additions WHERE dictionary = ? ORDER BY segment",
               SQL_VALUES(SQL_INT(dictionary)), &rows);
    while (rows_next(&rows))
        if (!vec_push(out, place_in(&rows)))
            return error_no_memory();
    return rows_error(&rows);
}

struct pyro_error *tables_times(struct connection *db, const char *tenant,
                                struct catalog_times *out)
{
    AUTO(rows_finish) struct rows rows = {0};
    sql_select(db, "SELECT oldest_ms, newest_ms FROM tenants WHERE name = ?",
               SQL_VALUES(SQL_TEXT(tenant)), &rows);
    *out = (struct catalog_times){0};
    if (rows_next(&rows))
        *out = (struct catalog_times){true, rows_int(&rows, 0), rows_int(&rows, 1)};
    return rows_error(&rows);
}
