#include "net/http1_reply.h"

static int on_body(llhttp_t *llhttp, const char *data, size_t len)
{
    struct http1_reply *reply = llhttp->data;
    buf_append(reply->body, data, len);
    return 0;
}

static int on_complete(llhttp_t *llhttp)
{
    struct http1_reply *reply = llhttp->data;
    if (llhttp->status_code < 200) // such as "100 Continue", which the real reply follows
        return 0;
    reply->status = llhttp->status_code;
    reply->keep_alive = llhttp_should_keep_alive(llhttp);
    return HPE_PAUSED;
}

void http1_reply_init(struct http1_reply *reply, struct buf *body, size_t body_limit)
{
    static const llhttp_settings_t settings = {.on_body = on_body,
                                               .on_message_complete = on_complete};
    *reply = (struct http1_reply){.body = body, .body_limit = body_limit};
    llhttp_init(&reply->llhttp, HTTP_RESPONSE, &settings);
    reply->llhttp.data = reply;
}

struct pyro_error *http1_reply_parse(struct http1_reply *reply, const char *data, size_t len)
{
    llhttp_t *llhttp = &reply->llhttp;
    llhttp_errno_t result = len ? llhttp_execute(llhttp, data, len) : llhttp_finish(llhttp);
    TRY(buf_error(reply->body));
    if (reply->body->len > reply->body_limit)
        return error_new(PYRO_ERROR_LIMIT, "the reply is larger than %zu bytes", reply->body_limit);
    if (reply->status) {
        // Bytes that nobody asked for would pass for the next reply.
        reply->keep_alive &= len && llhttp_get_error_pos(llhttp) == data + len;
        return NULL;
    }
    if (!len)
        return error_new(PYRO_ERROR_UNAVAILABLE, "the connection ended before a whole reply");
    if (result != HPE_OK)
        return error_new(PYRO_ERROR_UNAVAILABLE, "the reply is not HTTP (%s)",
                         llhttp_get_error_reason(llhttp));
    return NULL;
}
