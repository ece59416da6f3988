// The first byte tells in what pieces the reply arrives.
#include "net/http1_reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(buf_deinit) struct buf body = {0};
    AUTO(error_release) struct pyro_error *error = NULL;
    struct http1_reply reply;
    http1_reply_init(&reply, &body, 64);
    for (size_t at = MIN(len, 1); !error && !reply.status;) {
        size_t piece = at < len ? MIN(len - at, data[0] + 1u) : 0;
        error = http1_reply_parse(&reply, (const char *)data + at, piece);
        at += piece;
    }
    if (!error && (reply.status < 200 || body.len > 64))
        abort();
    return 0;
}
