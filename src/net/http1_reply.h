// The HTTP/1.1 wire form of a reply, as a client reads it. It does no I/O.
#pragma once

#include <llhttp.h>

#include "base/buf.h"

struct http1_reply {
    int status;      // 0 until the reply is complete
    bool keep_alive; // known then too

    llhttp_t llhttp;
    struct buf *body;
    size_t body_limit;
};

/** The reply's body will be appended to `body`. One over the limit is PYRO_ERROR_LIMIT. */
void http1_reply_init(struct http1_reply *reply, struct buf *body, size_t body_limit);

/** Reads more bytes. A `len` of 0 says that the connection has ended. */
struct pyro_error *http1_reply_parse(struct http1_reply *reply, const char *data, size_t len);
