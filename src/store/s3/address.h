// Where a bucket is, from what the user gave and from AWS's standard settings.
#pragma once

#include "base/arena.h"
#include "base/error.h"

/** NULL or "" means the default, but for `bucket`. docs/cluster.md says what each takes. */
struct s3_settings {
    const char *bucket, *endpoint, *region, *style;
};

struct s3_address {
    const char *scheme, *host, *region;
    const char *bucket_path; // "/name" in the path style, or else ""
    const char *prefix;      // of all keys: "", or ending in a slash
    const char *name;        // "s3://bucket/prefix", for messages
};

/** The error names the flag. `out` points into `arena`. */
struct pyro_error *s3_address_resolve(const struct s3_settings *settings, struct arena *arena,
                                      struct s3_address *out);
