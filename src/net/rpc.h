// Unary calls by Connect, gRPC or gRPC-Web, in protobuf or JSON. A method sees none of that.
#pragma once

#include "net/http.h"
#include "net/message.h"

struct rpc_call {
    const struct http_request *http;
    struct arena arena; // holds the request, and lasts as long as the call

    bool is_json;
    struct buf *reply;
};

struct rpc_method {
    const ProtobufCMessageDescriptor *request_type;

    /** Ends with rpc_reply(), or with an error, whose code picks the status. */
    struct pyro_error *(*run)(void *context, struct rpc_call *call, const void *request);
};

/** Decodes a request of at most `max_bytes`, runs the method, and fills in the response. */
void rpc_serve(const struct rpc_method *method, void *context, size_t max_bytes,
               struct http_request *request, struct http_response *response);

/** Encodes the reply at once, so it may point into the method's own variables. */
struct pyro_error *rpc_reply(struct rpc_call *call, const ProtobufCMessage *reply);
