// The catalog that a cluster's nodes share. 1.sql has its tables, and the reasons.
//
// Threads: any.
#pragma once

#include "store/catalog/catalog.h"
#include "store/catalog/postgres/pool.h"

enum {
    NODE_SHIFT = 36 // an id's bits from this one up are the number of the node that gave it
};

struct postgres_catalog {
    struct catalog catalog;
    struct pg_pool *pool;
    uint64_t node; // from postgres_enrol()
};

/** It creates or upgrades the tables. Close it as any catalog. */
struct pyro_error *catalog_open_postgres(const char *url, struct postgres_catalog **out);

/** Takes a node's number, which must be done before any change. */
struct pyro_error *postgres_enrol(struct postgres_catalog *catalog);

/** Adds the parameters of pyrometer.replace_bundles(). */
void postgres_describe_change(const struct catalog_change *change, struct pg_params *params);
#define REPLACE_BUNDLES                                                                            \
    "pyrometer.replace_bundles($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)"
