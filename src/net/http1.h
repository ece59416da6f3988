// The HTTP/1.1 wire form: bytes to requests, and responses to bytes. It does no I/O.
#pragma once

#include <llhttp.h>

#include "net/intake.h"

enum http1_progress {
    HTTP1_INCOMPLETE,
    HTTP1_COMPLETE,
    HTTP1_REFUSED, // the intake's refusal says why
};

/** Reads one request. */
struct http1_parser {
    bool expects_continue; // the client waits for "100 Continue"; clear this once it is sent
    bool keep_alive;       // the request was read to its end, and another may follow
    bool knows_chunks;     // unlike HTTP/1.0

    llhttp_t llhttp;
    struct http_intake *intake;
    struct buf token;        // the target, name or value being read
    const char *header_name; // whose value is being read
    bool in_body;
};

void http1_parser_init(struct http1_parser *parser, struct http_intake *intake);
void http1_parser_deinit(struct http1_parser *parser);

/** Reads more bytes. Those after the first *used belong to the next request. */
enum http1_progress http1_parse(struct http1_parser *parser, const char *data, size_t len,
                                size_t *used);

/** Append what goes before, and what goes after, the body of the reply to the parser's request. */
void http1_write_head(const struct http1_parser *parser, const struct http_response *response,
                      struct buf *out);
void http1_write_tail(const struct http1_parser *parser, const struct http_response *response,
                      struct buf *out);
