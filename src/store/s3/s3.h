// A client of one S3 bucket. Keys are relative to its prefix. Each call is tried again for some
// seconds, with growing pauses, and what still fails then is PYRO_ERROR_UNAVAILABLE.
//
// Threads: any.
#pragma once

#include <stdatomic.h>

#include "base/buf.h"
#include "store/s3/address.h"

struct s3;

enum s3_operation {
    S3_GET,
    S3_PUT,
    S3_DELETE,
    S3_LIST,
    S3_OPERATION_COUNT
};

/** It sends no request to the bucket. */
struct pyro_error *s3_open(const struct s3_settings *settings, struct s3 **out);
void s3_close(struct s3 *s3);
DEFINE_RELEASE(s3_release, struct s3, s3_close)

/** Returns "s3://bucket/prefix". */
const char *s3_name(const struct s3 *s3);

/** Returns how many requests it has sent, repeated ones included. */
uint64_t s3_request_count(const struct s3 *s3, enum s3_operation operation);

/** Fills the empty `out` with `len` bytes, or as many as there are. No such key is ERROR_ABSENT. */
struct pyro_error *s3_get(struct s3 *s3, const char *key, uint64_t offset, size_t len,
                          struct buf *out);

struct pyro_error *s3_put(struct s3 *s3, const char *key, const void *data, size_t len);

/** Succeeds if the object is gone, or was never there. */
struct pyro_error *s3_delete(struct s3 *s3, const char *key);

struct pyro_error *s3_list(struct s3 *s3, const char *folder,
                           struct pyro_error *(*visit)(void *context, const char *key),
                           void *context);
