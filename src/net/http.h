// A request and its response as handlers see them, whichever version of HTTP carried them.
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/vec.h"
#include "net/http_status.h"

// Below this, a reply fits in one packet either way.
#define HTTP_MIN_COMPRESSED_BYTES 1024

#define HTTP_WARNING_HEADER "Pyrometer-Warning"

struct http_field {
    const char *name, *value;
};
typedef VEC(struct http_field) http_fields;

/** A zeroed one is empty and ready. */
struct http_request {
    const char *method;
    const char *path;   // as sent, without the query
    const char *query;  // as sent, without the "?"; "" if there is none
    http_fields params; // of the query, decoded, in order
    http_fields headers;
    struct buf body; // whole, and still in its Content-Encoding
    struct arena strings;
    const char *tenant;   // whose data it is about; the service sets it before a route runs
    struct buf *warnings; // likewise; a route adds a line for each flaw in its answer

    // Long work should poll these, and give up with ERROR_CANCELLED or ERROR_DEADLINE.
    atomic_bool abandoned; // the client has gone or cancelled, or the server is stopping
    int64_t deadline_ns;   // the client's, by clock_monotonic_ns(); 0: none
};

/** The listener adds the length and the date, compresses the body, and leaves it out for HEAD. */
struct http_response {
    int status;
    http_fields headers; // the strings must outlive the response
    struct buf body;
    struct arena strings;

    const char *failure;  // the message, after http_fail()
    bool is_absence;      // a 404 for what the request names, and not for its path
    http_fields trailers; // gRPC's
};

/** Sets the path and the parameters from a target such as "/ingest?name=app". */
struct pyro_error *http_request_set_target(struct http_request *request, const char *target);
void http_request_deinit(struct http_request *request);

/** Returns the first header of this name, in any case, or NULL. */
const char *http_header(const struct http_request *request, const char *name);

bool http_is_head(const struct http_request *request);

/** Returns the first parameter of this name, or `fallback` if it is absent or empty. */
const char *http_param(const struct http_request *request, const char *name, const char *fallback);

/** Whether the Content-Type, without its parameters, is `media_type`. */
bool http_has_type(const struct http_request *request, const char *media_type);

/** Finds NAME in a header's value such as `form-data; NAME="text"`. Escapes are left in place. */
bool http_attribute(const char *value, const char *name, const char **text, size_t *len);

/** Whether a header such as Accept-Encoding, which may be NULL, allows gzip. */
bool http_accepts_gzip(const char *accepted);

/**
 * Replaces the body by what its Content-Encoding, or its gRPC frame, stands for. More than `limit`
 * bytes is PYRO_ERROR_LIMIT, and an encoding other than gzip PYRO_ERROR_UNSUPPORTED.
 */
struct pyro_error *http_decode_body(struct http_request *request, size_t limit);

/** Running out of memory marks the response's body as failed. */
void http_add_header(struct http_response *response, const char *name, const char *value);

/**
 * Replaces the response by {"code": ..., "message": ...}, with the Connect code for `status`.
 * A gRPC client will get the same as grpc-status and grpc-message.
 */
PRINTF_LIKE(3, 4)
void http_fail(struct http_response *response, int status, const char *format, ...);

/** Returns the status that Connect gives to an error of this kind. */
int http_status_of(const struct pyro_error *error);

/** As http_fail(), with the message of `error`, which it destroys. */
void http_fail_as(struct http_response *response, int status, struct pyro_error *error);

/** As http_fail_as(), with the status that fits. Does nothing with NULL. */
void http_fail_with(struct http_response *response, struct pyro_error *error);

/** Adds those that every response has, such as Date. */
void http_add_common_headers(struct http_response *response);

/** Readies a response for the wire: gzips it or frames it for gRPC, and adds the common headers. */
void http_encode(const struct http_request *request, struct http_response *response);

void http_response_deinit(struct http_response *response);
