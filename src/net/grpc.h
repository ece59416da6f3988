// What gRPC and gRPC-Web put around the one message of a unary call. Handlers never need it:
// http_decode_body() takes it off a request, and http_encode() puts it on a response.
#pragma once

#include "net/http.h"

enum grpc_codec {
    GRPC_CODEC_PROTO,
    GRPC_CODEC_JSON,
    GRPC_CODEC_OTHER,
};

/** Whether the Content-Type is one of gRPC's or gRPC-Web's. */
bool grpc_is_call(const struct http_request *request);

/** How the message of a call is encoded. */
enum grpc_codec grpc_codec_of(const struct http_request *request);

/** Replaces a call's body by its message. The errors are those of http_decode_body(). */
struct pyro_error *grpc_unwrap(struct http_request *request, size_t limit);

/** Turns the response to a call, be it a bare message or a failure, into what its client reads. */
void grpc_wrap(const struct http_request *request, struct http_response *response);

/** Reads a grpc-timeout, such as "100m". One of more than a century is cut to that. */
bool grpc_parse_timeout(const char *text, int64_t *ns);
