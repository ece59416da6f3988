#include "net/grpc.h"

#include <endian.h>
#include <string.h>
#include <strings.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/reader.h"
#include "base/utf8.h"
#include "format/gzip.h"
#include "format/protobuf.h"

#define GRPC_TYPE "application/grpc"
#define WEB_SUFFIX "-web"
#define CENTURY_NS (NS_PER_SEC * 86400 * 365 * 100)
#define RETRY_DELAY_SECONDS 1

// A frame is one byte of flags, a big-endian 32-bit length, and that many bytes.
enum {
    FRAME_COMPRESSED = 0x01,
    FRAME_TRAILERS = 0x80,
};

struct call_type {
    bool is_call, is_web;
    enum grpc_codec codec;
};

static bool skip_prefix(const char **text, const char *prefix)
{
    bool found = !strncasecmp(*text, prefix, strlen(prefix));
    *text += found ? strlen(prefix) : 0;
    return found;
}

static bool is_end_of_type(const char *text)
{
    return !strcspn(text, "; \t");
}

static struct call_type type_of(const struct http_request *request)
{
    const char *rest = http_header(request, "content-type");
    if (!rest || !skip_prefix(&rest, GRPC_TYPE))
        return (struct call_type){0};
    struct call_type type = {.is_web = skip_prefix(&rest, WEB_SUFFIX)};
    type.is_call = *rest == '+' || is_end_of_type(rest);
    if (!skip_prefix(&rest, "+proto") && skip_prefix(&rest, "+json"))
        type.codec = GRPC_CODEC_JSON;
    if (!is_end_of_type(rest))
        type.codec = GRPC_CODEC_OTHER;
    return type;
}

bool grpc_is_call(const struct http_request *request)
{
    return type_of(request).is_call;
}

enum grpc_codec grpc_codec_of(const struct http_request *request)
{
    return type_of(request).codec;
}

static struct pyro_error *read_frame(const struct buf *body, uint8_t *flags, struct reader *message)
{
    struct reader in = reader_of(body->data, body->len);
    *flags = read_u8(&in);
    uint32_t len = 0;
    if (!read_into(&in, &len, sizeof len))
        return error_new(PYRO_ERROR_INVALID, "the call holds no gRPC message");
    if (*flags & ~FRAME_COMPRESSED)
        return error_new(PYRO_ERROR_INVALID, "the body does not begin with a gRPC frame");
    len = be32toh(len);
    if (len > reader_left(&in))
        return error_new(PYRO_ERROR_INVALID, "the gRPC message ends after %zu of its %u bytes",
                         reader_left(&in), len);
    if (len < reader_left(&in))
        return error_new(PYRO_ERROR_INVALID, "a call takes one gRPC message, but more follows");
    *message = read_sub(&in, len);
    return NULL;
}

static struct pyro_error *decompress(struct http_request *request, struct reader message,
                                     size_t limit)
{
    const char *encoding = http_header(request, "grpc-encoding");
    if (!encoding || !strcasecmp(encoding, "identity"))
        return error_new(PYRO_ERROR_INVALID,
                         "the gRPC message is compressed, but grpc-encoding does not say how");
    if (strcasecmp(encoding, "gzip") != 0)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "grpc-encoding \"%s\" is not supported; use gzip or none", encoding);
    struct buf plain = {0};
    struct pyro_error *error = gzip_decompress(message.data, message.len, limit, &plain);
    buf_deinit(&request->body);
    request->body = plain;
    return error_wrap(error, "decoding the message");
}

struct pyro_error *grpc_unwrap(struct http_request *request, size_t limit)
{
    uint8_t flags = 0;
    struct reader message = {0};
    TRY(read_frame(&request->body, &flags, &message));
    if (flags & FRAME_COMPRESSED)
        return decompress(request, message, limit);
    if (message.len > limit)
        return error_new(PYRO_ERROR_LIMIT, "the message is over the limit of %zu bytes", limit);
    if (message.len)
        memmove(request->body.data, message.data, message.len);
    request->body.len = message.len;
    return NULL;
}

static void write_frame(struct buf *out, uint8_t flags, const struct buf *content)
{
    uint32_t len = htobe32((uint32_t)content->len);
    out->failed |= content->failed || content->len > UINT32_MAX;
    buf_u8(out, flags);
    buf_append(out, &len, sizeof len);
    buf_append(out, content->data, content->len);
}

static void wrap_message(const struct http_request *request, struct http_response *response)
{
    AUTO(buf_deinit) struct buf message = response->body, packed = {0};
    AUTO(error_release) struct pyro_error *error = NULL;
    response->body = (struct buf){0};
    if (message.len >= HTTP_MIN_COMPRESSED_BYTES &&
        http_accepts_gzip(http_header(request, "grpc-accept-encoding")) &&
        !(error = gzip_compress(message.data, message.len, &packed))) {
        http_add_header(response, "grpc-encoding", "gzip");
        write_frame(&response->body, FRAME_COMPRESSED, &packed);
    } else {
        write_frame(&response->body, 0, &message);
    }
}

static void add_trailer(struct http_response *response, const char *name, struct buf *value)
{
    const char *copy = arena_strdup(&response->strings, buf_str(value));
    response->body.failed |=
        value->failed || !copy || !vec_push(&response->trailers, (struct http_field){name, copy});
    value->len = 0;
}

// A space at either end would make the field malformed in HTTP/2.
static void percent_encode(const char *text, struct buf *out)
{
    for (const char *at = text; *at; at++) {
        unsigned char c = (unsigned char)*at;
        bool is_inside = at != text && at[1];
        if ((c > ' ' && c <= '~' && c != '%') || (c == ' ' && is_inside))
            buf_u8(out, c);
        else
            buf_printf(out, "%%%02X", c);
    }
}

// A google.rpc.Status with a RetryInfo, without which OpenTelemetry's exporters take
// RESOURCE_EXHAUSTED as final, and drop their data.
static void invite_retry(const char *message, struct buf *out)
{
    AUTO(buf_deinit) struct buf delay = {0}, retry_info = {0}, any = {0}, status = {0};
    protobuf_number(&delay, 1, RETRY_DELAY_SECONDS);
    protobuf_move(&retry_info, 1, &delay);
    protobuf_string(&any, 1, "type.googleapis.com/google.rpc.RetryInfo");
    protobuf_move(&any, 2, &retry_info);
    protobuf_number(&status, 1, GRPC_RESOURCE_EXHAUSTED);
    protobuf_string(&status, 2, message);
    protobuf_move(&status, 3, &any);
    base64_encode(status.data, status.len, out);
    out->failed |= status.failed;
}

static void add_status(struct http_response *response, enum grpc_status status)
{
    AUTO(buf_deinit) struct buf value = {0}, message = {0};
    buf_printf(&value, "%d", status);
    add_trailer(response, "grpc-status", &value);
    if (status == GRPC_OK)
        return;
    const char *text = response->failure ?: http_status_names(response->status).phrase;
    utf8_repair(&message, text, strlen(text));
    percent_encode(buf_str(&message), &value);
    add_trailer(response, "grpc-message", &value);
    if (response->status == 429) {
        invite_retry(buf_str(&message), &value);
        add_trailer(response, "grpc-status-details-bin", &value);
    }
}

static void move_trailers_to_body(struct http_response *response)
{
    AUTO(buf_deinit) struct buf lines = {0};
    vec_each (trailer, &response->trailers)
        buf_printf(&lines, "%s: %s\r\n", trailer->name, trailer->value);
    write_frame(&response->body, FRAME_TRAILERS, &lines);
    response->trailers.len = 0;
}

// With no message before them, gRPC wants the trailers and the headers as one block.
static void move_trailers_to_headers(struct http_response *response)
{
    vec_each (trailer, &response->trailers)
        http_add_header(response, trailer->name, trailer->value);
    response->trailers.len = 0;
}

static void echo_type(const struct http_request *request, struct http_response *response)
{
    const char *type = http_header(request, "content-type");
    vec_each (header, &response->headers)
        if (!strcasecmp(header->name, "content-type")) {
            header->value = type;
            return;
        }
    http_add_header(response, "Content-Type", type);
}

void grpc_wrap(const struct http_request *request, struct http_response *response)
{
    enum grpc_status status =
        response->is_absence ? GRPC_NOT_FOUND : http_status_names(response->status).grpc_status;
    if (status == GRPC_OK)
        wrap_message(request, response);
    else
        buf_deinit(&response->body);
    add_status(response, status);
    response->status = 200;
    echo_type(request, response);
    http_add_header(response, "grpc-accept-encoding", "gzip");
    if (type_of(request).is_web)
        move_trailers_to_body(response);
    else if (status != GRPC_OK)
        move_trailers_to_headers(response);
}

bool grpc_parse_timeout(const char *text, int64_t *ns)
{
    static const char units[] = "numSMH";
    static const int64_t unit_ns[] = {1,          NS_PER_US,       NS_PER_MS,
                                      NS_PER_SEC, 60 * NS_PER_SEC, 3600 * NS_PER_SEC};
    // The standard allows 8 digits, and some clients write more.
    size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
    if (!digits || !unit || text[digits + 1])
        return false;
    int64_t count = strtoll(text, NULL, 10), each = unit_ns[unit - units];
    *ns = MIN(count, CENTURY_NS / each) * each;
    return true;
}
