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
struct pyro_error *tables_bundles(struct connection *db, const struct catalog_filter *filter,
                                  struct arena *arena, bundle_list *out);
struct pyro_error *tables_replace(struct connection *db, const struct catalog_change *change,
                                  id_list *freed);
struct pyro_error *tables_files(struct connection *db, struct catalog_files *out);
struct pyro_error *tables_usage(struct connection *db, struct catalog_usage *out);
struct pyro_error *tables_forget_uploads(struct connection *db, int64_t before_ms);
struct pyro_error *tables_times(struct connection *db, const char *tenant,
                                struct catalog_times *out);
