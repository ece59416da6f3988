// The versions of a cluster's tables.
#pragma once

#include "store/catalog/postgres/pool.h"

/**
 * Creates the tables, or brings them up to this program's version. Any number of nodes may do that
 * at once. A newer version is refused, and left as it is.
 */
struct pyro_error *schema_upgrade(struct pg_pool *pool);
