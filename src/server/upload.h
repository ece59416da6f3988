// An upload to /ingest on its way to the store. ingest.c fills in what the URL says, and one of the
// readers below does the rest.
#pragma once

#include "net/http.h"
#include "profile/profile.h"
#include "server/app_name.h"

struct upload {
    struct app_name name; // a reader adds __name__ and service_name
    const char *spy;
    int64_t time_ns; // 0 if the client gave none
    size_t max_decoded_bytes;

    struct pyro_profile *profile; // NULL if there is nothing to store
    struct buf content;           // decompressed; it is what a retry has in common
};

/** Appends bytes that may be gzipped. More than `limit`, once inflated, is PYRO_ERROR_LIMIT. */
struct pyro_error *upload_inflate(const void *data, size_t len, size_t limit, struct buf *out);

// In each reader, PYRO_ERROR_CORRUPT blames the body and PYRO_ERROR_LIMIT its size.

/** Reads stacks and counts. The name's suffix and the sample rate tell what they count. */
struct pyro_error *upload_read_folded(struct upload *upload, const struct http_request *request);

struct pyro_error *upload_read_pprof(struct upload *upload, const struct http_request *request);

/** Reads a form with the parts "profile" and "sample_type_config". */
struct pyro_error *upload_read_pprof_form(struct upload *upload,
                                          const struct http_request *request);
