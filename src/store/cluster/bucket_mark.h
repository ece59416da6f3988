// The object that ties a bucket to its database. With a wrong pair, every profile would seem lost,
// and nodes would write over another cluster's files.
#pragma once

#include "store/catalog/postgres/pool.h"
#include "store/s3/s3.h"

/** Marks the bucket if both are new, and otherwise refuses any but the right one. */
struct pyro_error *bucket_mark_check(struct s3 *s3, struct pg_pool *pool);
