// OTLP's Export, over gRPC and over HTTP. A request is stored whole or not at all.
#include <xxhash.h>

#include "net/grpc.h"
#include "server/otlp_uploads.h"
#include "server/route.h"
#include "server/upload.h"

#define PROTOBUF_TYPE "application/x-protobuf"
#define JSON_TYPE "application/json"

enum {
    MAX_EXPANSION = 4 // of a request into its uploads, in multiples of the largest request
};

struct reception {
    struct intake intake;
    const struct buf *message;
    XXH128_hash_t digest;
    bool has_added, is_refusal_counted;
};

static void reception_deinit(struct reception *reception)
{
    intake_deinit(&reception->intake);
}

// The first upload accounts for the request's bytes. To tell a retry, a digest serves the others.
static struct pyro_error *add_upload(void *context, struct store_upload *upload)
{
    struct reception *reception = context;
    upload->body =
        reception->has_added ? (const void *)&reception->digest : reception->message->data;
    upload->body_len = reception->has_added ? sizeof reception->digest : reception->message->len;
    reception->has_added = true;
    struct pyro_error *error = intake_add(&reception->intake, upload);
    reception->is_refusal_counted = error;
    return error;
}

static struct pyro_error *add_all(struct reception *reception, bool is_json,
                                  size_t max_decoded_bytes)
{
    const struct buf *message = reception->message;
    AUTO(buf_deinit) struct buf converted = {0};
    if (is_json) {
        TRY(otlp_json_to_protobuf(message->data, message->len, &converted));
        message = &converted;
    }
    AUTO(otlp_request_deinit) struct otlp_request request = {0};
    TRY(otlp_request_read(message->data, message->len, &request));
    return otlp_each_upload(&request, MAX_EXPANSION * max_decoded_bytes, add_upload, reception);
}

static struct pyro_error *store_request(struct server *server, const struct http_request *request,
                                        bool is_json)
{
    AUTO(upload_turn_end) struct upload_turn turn = {&server->upload_turns};
    AUTO(reception_deinit)
    struct reception reception = {{server->store, request->tenant}, &request->body};
    reception.digest = XXH3_128bits(request->body.data, request->body.len);
    struct pyro_error *error = upload_turn_take(&turn, request->body.len)
                                   ?: add_all(&reception, is_json, server->max_decoded_bytes);
    if (error)
        return reception.is_refusal_counted ? error : intake_refuse(&reception.intake, error);
    return intake_commit(&reception.intake);
}

static void export_profiles(struct server *server, struct http_request *request,
                            struct http_response *response)
{
    bool is_grpc = grpc_is_call(request);
    bool is_json =
        is_grpc ? grpc_codec_of(request) == GRPC_CODEC_JSON : http_has_type(request, JSON_TYPE);
    bool is_protobuf = is_grpc ? grpc_codec_of(request) == GRPC_CODEC_PROTO
                               : http_has_type(request, PROTOBUF_TYPE) ||
                                     http_has_type(request, "application/protobuf");
    if (!is_json && !is_protobuf) {
        http_fail(response, 415,
                  "the Content-Type must be " PROTOBUF_TYPE ", " JSON_TYPE " or gRPC's");
        return;
    }
    struct pyro_error *error = upload_decode_body(request, server->max_decoded_bytes);
    if (error) {
        upload_fail_unread(response,
                           intake_refuse(&(struct intake){server->store, request->tenant}, error));
    } else if ((error = store_request(server, request, is_json))) {
        http_fail_with(response, error);
    } else {
        response->status = 200;
        http_add_header(response, "Content-Type", is_json ? JSON_TYPE : PROTOBUF_TYPE);
        buf_puts(&response->body, is_json ? "{}" : "");
    }
}

const struct route otlp_routes[] = {
    {"POST", "/v1development/profiles", HTTP_LANE_WRITE, export_profiles},
    {"POST", "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export",
     HTTP_LANE_WRITE, export_profiles},
    {0},
};
