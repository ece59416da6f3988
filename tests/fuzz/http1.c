// The first byte tells in what pieces the request arrives.
#include "net/http1.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(http_request_deinit) struct http_request request = {0};
    AUTO(http_response_deinit) struct http_response response = {0};
    AUTO(http1_parser_deinit) struct http1_parser parser = {0};
    struct http_intake intake = {&request, &response, .max_body_bytes = 1024};
    http1_parser_init(&parser, &intake);
    enum http1_progress progress = HTTP1_INCOMPLETE;
    for (size_t at = 1, used; at < len && progress == HTTP1_INCOMPLETE; at += used)
        progress =
            http1_parse(&parser, (const char *)data + at, MIN(len - at, data[0] + 1u), &used);
    if (progress != HTTP1_COMPLETE)
        return 0;
    if (!request.method || !request.path || request.body.len > 1024)
        abort();
    pyro_error_destroy(http_decode_body(&request, 4096));
    buf_printf(&response.body, "%2000s", request.path);
    response.status = 200;
    http_encode(&request, &response);
    return 0;
}
