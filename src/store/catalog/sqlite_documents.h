// The catalog's table of documents. The caller provides the transaction around each call.
#pragma once

#include "store/catalog/catalog.h"
#include "store/catalog/sqlite_connection.h"

struct pyro_error *documents_create(struct connection *db);
struct pyro_error *documents_select(struct connection *db, struct shelf_key shelf, const char *name,
                                    struct arena *arena, document_list *out);
struct pyro_error *documents_apply(struct connection *db, const struct document_change *changes,
                                   size_t count);
