// Connections to one database, made when they are needed and again when they break.
//
// A connection keeps no state between statements, so a pooler such as PgBouncer may be in between.
// Threads: any.
#pragma once

#include "store/catalog/postgres/values.h"

struct pg_pool;

/** Checks the URL and connects once. No error quotes the URL, as it may hold a password. */
struct pyro_error *pg_pool_open(const char *url, struct pg_pool **out);
void pg_pool_close(struct pg_pool *pool);

/**
 * Runs one statement, or with NULL `params` several, as one transaction. `out` may be NULL. A clash
 * with another node is ERROR_CONFLICT, and changes nothing. After PYRO_ERROR_UNAVAILABLE it is not
 * known whether the transaction was committed, or yet will be.
 */
struct pyro_error *pg_run(struct pg_pool *pool, const char *sql, const struct pg_params *params,
                          struct pg_rows *out);

/** Gives the first column of the first row, or 0 if there is none. */
struct pyro_error *pg_number(struct pg_pool *pool, const char *sql, const struct pg_params *params,
                             int64_t *out);

#define PG_NO_PARAMS (&(const struct pg_params){0})

uint64_t pg_statement_count(const struct pg_pool *pool);
