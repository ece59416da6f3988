// AWS Signature Version 4. libcurl has its own, but before 7.86 that leaves out headers which S3
// needs signed, and the binary must work with whichever libcurl the system has.
#pragma once

#include "base/arena.h"
#include "store/s3/credentials.h"

struct signed_request {
    const char *method, *host, *region;
    const char *path, *query; // escaped, and the query's parameters sorted
    const char *range;        // such as "bytes=0-9", or NULL
    const void *body;
    size_t body_len;
    int64_t time_ns;
};

enum {
    MAX_SIGNED_HEADERS = 6
};

/** Gives the header lines to send, with a NULL after them. It needs openssl_library_load(). */
struct pyro_error *sign_request(const struct signed_request *request, const struct aws_keys *keys,
                                struct arena *arena,
                                const char *lines[static MAX_SIGNED_HEADERS + 1]);
