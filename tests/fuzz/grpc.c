// A line each for Content-Type, grpc-encoding and grpc-timeout, and then the body. Its message, or
// the reason for refusing it, is sent back.
#include "net/grpc.h"

#include <string.h>

static void check_fields(const http_fields *fields)
{
    vec_each (field, fields)
        if (!strncmp(field->name, "grpc-", strlen("grpc-")))
            for (const char *c = field->value; *c; c++)
                if (*c < ' ' || *c > '~')
                    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static const char *const names[] = {"content-type", "grpc-encoding", "grpc-timeout"};
    AUTO(http_request_deinit) struct http_request request = {0};
    AUTO(http_response_deinit) struct http_response response = {.status = 200};
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        const uint8_t *end = len ? memchr(data, '\n', len) : NULL;
        const char *value = end ? arena_copy(&request.strings, data, (size_t)(end - data)) : NULL;
        if (!value || !vec_push(&request.headers, (struct http_field){names[i], value}))
            return 0;
        len -= (size_t)(end + 1 - data);
        data = end + 1;
    }
    int64_t timeout_ns;
    if (grpc_parse_timeout(http_header(&request, "grpc-timeout"), &timeout_ns) && timeout_ns < 0)
        abort();
    if (!grpc_is_call(&request) ||
        !vec_push(&request.headers, (struct http_field){"grpc-accept-encoding", "gzip"}))
        return 0;

    buf_append(&request.body, data, len);
    http_fail_with(&response, http_decode_body(&request, 2048));
    if (response.status == 200 && request.body.len > 2048)
        abort();
    if (response.status == 200)
        buf_append(&response.body, request.body.data, request.body.len);
    http_encode(&request, &response);
    check_fields(&response.headers);
    check_fields(&response.trailers);
    return 0;
}
