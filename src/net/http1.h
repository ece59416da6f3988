// The HTTP/1.1 wire form: bytes to requests, and responses to bytes. It does no I/O.
#pragma once

#include <llhttp.h>

#include "net/service.h"

#define HTTP1_MAX_HEAD_BYTES 65536
#define HTTP1_MAX_HEADERS 128

enum http1_progress {
    HTTP1_INCOMPLETE,
    HTTP1_COMPLETE,
    HTTP1_REFUSED, // the response says why, and the connection cannot go on
};

/** Reads one request. */
struct http1_parser {
    bool expects_continue; // the client waits for "100 Continue"; clear this once it is sent
    bool keep_alive;       // known when the request is complete
    const struct http_service *service; // whose `admit` is asked; or NULL

    llhttp_t llhttp;
    struct http_request *request;
    struct http_response *refusal;
    size_t max_body_bytes, head_bytes;
    struct buf token;        // the target, name or value being read
    const char *header_name; // whose value is being read
    bool in_body;
};

void http1_parser_init(struct http1_parser *parser, size_t max_body_bytes,
                       struct http_request *request, struct http_response *refusal);
void http1_parser_deinit(struct http1_parser *parser);

/** Reads more bytes. Those after the first *used belong to the next request. */
enum http1_progress http1_parse(struct http1_parser *parser, const char *data, size_t len,
                                size_t *used);

/** Appends the status line and the headers. */
void http1_write_head(const struct http_response *response, bool keep_alive, struct buf *out);
