// The catalog's tables in SQLite, and the statements over them. catalog.h says what each one means.
// The caller provides the connection, and the transaction around each call.
#pragma once

#include "store/catalog/catalog.h"
#include "store/catalog/sqlite_connection.h"

struct pyro_error *tables_create(struct connection *db);
struct pyro_error *tables_insert(struct connection *db, const struct catalog_commit *commit);

/** Changes a row that means nothing, so that the transaction has something to flush. */
struct pyro_error *tables_touch(struct connection *db);

struct pyro_error *tables_has_upload(struct connection *db, const struct upload_key *key,
                                     int64_t since_ms, bool *out);
struct pyro_error *tables_last_ids(struct connection *db, struct catalog_ids *out);
struct pyro_error *tables_scan(struct connection *db, const struct catalog_scan *scan);
struct pyro_error *tables_additions(struct connection *db, uint64_t dictionary, place_list *out);
struct pyro_error *tables_times(struct connection *db, const char *tenant,
                                struct catalog_times *out);
