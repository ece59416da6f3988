#include "net/http1.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

// Callbacks return 0 to go on. They stop the parser by filling in the refusal.
static int verdict(const struct http1_parser *parser)
{
    return parser->refusal->status ? -1 : 0;
}

static int on_token(llhttp_t *llhttp, const char *data, size_t len)
{
    struct http1_parser *parser = llhttp->data;
    parser->head_bytes += len;
    if (parser->head_bytes > HTTP1_MAX_HEAD_BYTES)
        http_fail(parser->refusal, 431, "the URL and headers are over the limit of %d bytes",
                  HTTP1_MAX_HEAD_BYTES);
    else
        buf_append(&parser->token, data, len);
    return verdict(parser);
}

static const char *take_token(struct http1_parser *parser)
{
    struct buf *token = &parser->token;
    while (token->len && isblank(token->data[token->len - 1]))
        token->len--;
    const char *copy = arena_copy(&parser->request->strings, token->data, token->len);
    token->len = 0;
    if (!copy || token->failed)
        http_fail_with(parser->refusal, error_no_memory());
    return copy ? copy : "";
}

static int on_target_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->request->method = llhttp_method_name(llhttp->method);
    http_fail_with(parser->refusal, http_request_set_target(parser->request, take_token(parser)));
    return verdict(parser);
}

static int on_header_name_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->header_name = take_token(parser);
    return verdict(parser);
}

static int on_header_value_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    struct http_field header = {parser->header_name, take_token(parser)};
    if (parser->in_body) // a trailer, which must not pass for a header
        return verdict(parser);
    if (parser->request->headers.len == HTTP1_MAX_HEADERS)
        http_fail(parser->refusal, 431, "there are more than %d headers", HTTP1_MAX_HEADERS);
    else if (!vec_push(&parser->request->headers, header))
        http_fail_with(parser->refusal, error_no_memory());
    return verdict(parser);
}

static int check_body_size(struct http1_parser *parser, uint64_t size)
{
    if (size > parser->max_body_bytes)
        http_fail(parser->refusal, 413,
                  "the body is over the limit of %zu bytes; compress it or send less at a time",
                  parser->max_body_bytes);
    return verdict(parser);
}

static int on_head_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->in_body = true;
    llhttp->upgrade = 0; // an offer to switch protocols is declined by answering as usual
    const char *expect = http_header(parser->request, "expect");
    parser->expects_continue = llhttp->http_minor && expect && !strcasecmp(expect, "100-continue");
    const struct http_service *service = parser->service;
    if (service && service->admit &&
        !service->admit(service->context, parser->request, parser->refusal))
        return -1;
    return check_body_size(parser, llhttp->content_length);
}

static int on_body(llhttp_t *llhttp, const char *data, size_t len)
{
    struct http1_parser *parser = llhttp->data;
    struct buf *body = &parser->request->body;
    if (check_body_size(parser, body->len + len))
        return verdict(parser);
    buf_append(body, data, len);
    http_fail_with(parser->refusal, buf_error(body));
    return verdict(parser);
}

static int on_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->keep_alive = llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

void http1_parser_init(struct http1_parser *parser, size_t max_body_bytes,
                       struct http_request *request, struct http_response *refusal)
{
    static const llhttp_settings_t settings = {
        .on_url = on_token,
        .on_url_complete = on_target_complete,
        .on_header_field = on_token,
        .on_header_field_complete = on_header_name_complete,
        .on_header_value = on_token,
        .on_header_value_complete = on_header_value_complete,
        .on_headers_complete = on_head_complete,
        .on_body = on_body,
        .on_message_complete = on_complete,
    };
    *parser = (struct http1_parser){
        .request = request, .refusal = refusal, .max_body_bytes = max_body_bytes};
    llhttp_init(&parser->llhttp, HTTP_REQUEST, &settings);
    parser->llhttp.data = parser;
}

void http1_parser_deinit(struct http1_parser *parser)
{
    buf_deinit(&parser->token);
}

enum http1_progress http1_parse(struct http1_parser *parser, const char *data, size_t len,
                                size_t *used)
{
    *used = len;
    llhttp_errno_t result = llhttp_execute(&parser->llhttp, data, len);
    if (parser->refusal->status)
        return HTTP1_REFUSED;
    if (result == HPE_OK)
        return HTTP1_INCOMPLETE;
    if (result == HPE_PAUSED) {
        *used = (size_t)(llhttp_get_error_pos(&parser->llhttp) - data);
        return HTTP1_COMPLETE;
    }
    http_fail(parser->refusal, 400, "not a valid request (%s); use HTTP/1.1 without TLS",
              llhttp_get_error_reason(&parser->llhttp));
    return HTTP1_REFUSED;
}

static const char *reason_phrase(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        {200, "OK"},
        {302, "Found"},
        {304, "Not Modified"},
        {400, "Bad Request"},
        {403, "Forbidden"},
        {404, "Not Found"},
        {405, "Method Not Allowed"},
        {408, "Request Timeout"},
        {413, "Content Too Large"},
        {415, "Unsupported Media Type"},
        {422, "Unprocessable Content"},
        {429, "Too Many Requests"},
        {431, "Request Header Fields Too Large"},
        {500, "Internal Server Error"},
        {501, "Not Implemented"},
        {503, "Service Unavailable"},
    };
    for (size_t i = 0; i < ARRAY_LEN(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "";
}

void http1_write_head(const struct http_response *response, bool keep_alive, struct buf *out)
{
    char date[40];
    struct tm now;
    strftime(date, sizeof date, "%a, %d %b %Y %T GMT", gmtime_r(&(time_t){time(NULL)}, &now));
    buf_printf(out, "HTTP/1.1 %d %s\r\nDate: %s\r\nConnection: %s\r\n", response->status,
               reason_phrase(response->status), date, keep_alive ? "keep-alive" : "close");
    if (response->status != 304)
        buf_printf(out, "Content-Length: %zu\r\n", response->body.len);
    buf_puts(out, "X-Content-Type-Options: nosniff\r\n");
    vec_each (header, &response->headers)
        buf_printf(out, "%s: %s\r\n", header->name, header->value);
    buf_puts(out, "\r\n");
}
