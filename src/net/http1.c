#include "net/http1.h"

#include <ctype.h>

// Callbacks return 0 to go on. They stop the parser by filling in the refusal.
static int verdict(const struct http1_parser *parser)
{
    return intake_is_refused(parser->intake) ? -1 : 0;
}

static int on_token(llhttp_t *llhttp, const char *data, size_t len)
{
    struct http1_parser *parser = llhttp->data;
    intake_count_head(parser->intake, len);
    if (!verdict(parser))
        buf_append(&parser->token, data, len);
    return verdict(parser);
}

static const char *take_token(struct http1_parser *parser)
{
    struct buf *token = &parser->token;
    while (token->len && isblank(token->data[token->len - 1]))
        token->len--;
    const char *copy = intake_copy(parser->intake, token->data, token->len);
    token->len = 0;
    http_fail_with(parser->intake->refusal, buf_error(token));
    return copy;
}

static int on_target_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->intake->request->method = llhttp_method_name(llhttp->method);
    intake_set_target(parser->intake, take_token(parser));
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
    const char *value = take_token(parser);
    if (!parser->in_body) // or it is a trailer, which must not pass for a header
        intake_add_header(parser->intake, parser->header_name, value);
    return verdict(parser);
}

static int on_head_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->in_body = true;
    parser->knows_chunks = llhttp->http_minor;
    llhttp->upgrade = 0; // an offer to switch protocols is declined by answering as usual
    parser->expects_continue = intake_end_head(parser->intake) && llhttp->http_minor;
    // A refusal that leaves no body unread need not cost the connection.
    bool has_body = llhttp->content_length || llhttp->flags & F_TRANSFER_ENCODING;
    return has_body ? verdict(parser) : 0;
}

static int on_body(llhttp_t *llhttp, const char *data, size_t len)
{
    struct http1_parser *parser = llhttp->data;
    intake_add_body(parser->intake, data, len);
    return verdict(parser);
}

static int on_complete(llhttp_t *llhttp)
{
    struct http1_parser *parser = llhttp->data;
    parser->keep_alive = llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

void http1_parser_init(struct http1_parser *parser, struct http_intake *intake)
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
    *parser = (struct http1_parser){.intake = intake};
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
    llhttp_errno_t result = llhttp_execute(&parser->llhttp, data, len);
    *used = result == HPE_PAUSED ? (size_t)(llhttp_get_error_pos(&parser->llhttp) - data) : len;
    if (intake_is_refused(parser->intake))
        return HTTP1_REFUSED;
    if (result == HPE_OK)
        return HTTP1_INCOMPLETE;
    if (result == HPE_PAUSED)
        return HTTP1_COMPLETE;
    http_fail(parser->intake->refusal, 400, "not a valid HTTP request (%s)",
              llhttp_get_error_reason(&parser->llhttp));
    return HTTP1_REFUSED;
}

static void write_fields(const http_fields *fields, struct buf *out)
{
    vec_each (field, fields)
        buf_printf(out, "%s: %s\r\n", field->name, field->value);
}

// Trailers can only follow chunks, so then the body goes as one.
static bool is_chunked(const struct http1_parser *parser, const struct http_response *response)
{
    return response->trailers.len && parser->knows_chunks && !http_is_head(parser->intake->request);
}

void http1_write_head(const struct http1_parser *parser, const struct http_response *response,
                      struct buf *out)
{
    buf_printf(out, "HTTP/1.1 %d %s\r\nConnection: %s\r\n", response->status,
               http_status_names(response->status).phrase,
               parser->keep_alive ? "keep-alive" : "close");
    write_fields(&response->headers, out);
    if (is_chunked(parser, response)) {
        buf_printf(out, "Transfer-Encoding: chunked\r\n\r\n%zx\r\n", response->body.len);
        return;
    }
    write_fields(&response->trailers, out);
    if (response->status != 204 && response->status != 304)
        buf_printf(out, "Content-Length: %zu\r\n", response->body.len);
    buf_puts(out, "\r\n");
}

void http1_write_tail(const struct http1_parser *parser, const struct http_response *response,
                      struct buf *out)
{
    if (!is_chunked(parser, response))
        return;
    if (response->body.len) // or its chunk was the last already
        buf_puts(out, "\r\n0\r\n");
    write_fields(&response->trailers, out);
    buf_puts(out, "\r\n");
}
