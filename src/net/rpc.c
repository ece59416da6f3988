#include "net/rpc.h"

#include "net/grpc.h"

// A message in memory is larger than on the wire, but a real one not by more than this.
#define MAX_UNPACKED_RATIO 2

struct pyro_error *rpc_reply(struct rpc_call *call, const ProtobufCMessage *reply)
{
    if (call->is_json)
        message_write_json(reply, call->reply);
    else
        message_write_proto(reply, call->reply);
    return buf_error(call->reply);
}

static struct pyro_error *run(const struct rpc_method *method, void *context, size_t max_bytes,
                              struct http_request *request, struct rpc_call *call)
{
    TRY(http_decode_body(request, max_bytes));
    __auto_type read = call->is_json ? message_read_json : message_read_proto;
    ProtobufCMessage *message;
    TRY(error_wrap(read(method->request_type, request->body.data, request->body.len,
                        MAX_UNPACKED_RATIO * max_bytes, &call->arena, &message),
                   "reading the request"));
    return method->run(context, call, message);
}

static enum grpc_codec codec_of(const struct http_request *request)
{
    if (grpc_is_call(request))
        return grpc_codec_of(request);
    if (http_has_type(request, "application/json"))
        return GRPC_CODEC_JSON;
    return http_has_type(request, "application/proto") ? GRPC_CODEC_PROTO : GRPC_CODEC_OTHER;
}

void rpc_serve(const struct rpc_method *method, void *context, size_t max_bytes,
               struct http_request *request, struct http_response *response)
{
    enum grpc_codec codec = codec_of(request);
    if (codec == GRPC_CODEC_OTHER) {
        http_fail(response, 415,
                  "Content-Type must be application/proto or application/json, or else "
                  "application/grpc or application/grpc-web, alone or with +proto or +json");
        return;
    }
    bool is_json = codec == GRPC_CODEC_JSON;
    http_add_header(response, "Content-Type", is_json ? "application/json" : "application/proto");
    struct rpc_call call = {.http = request, .is_json = is_json, .reply = &response->body};
    http_fail_with(response, run(method, context, max_bytes, request, &call));
    arena_deinit(&call.arena);
}
