// HTTP/2 by nghttp2, which also bounds floods of pings, settings, continuations and resets.
// A stream's user data is its exchange, or NULL once we are done with it.
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <string.h>

#include "net/http_session.h"

#define MAX_STREAMS 100

// Bodies are taken as they come and charged to a ledger, so windows only need to keep a link busy.
#define STREAM_WINDOW_BYTES (1 << 20)
#define CONNECTION_WINDOW_BYTES (4 << 20)

typedef VEC(nghttp2_nv) field_list;

DEFINE_RELEASE(callbacks_release, nghttp2_session_callbacks, nghttp2_session_callbacks_del)
DEFINE_RELEASE(options_release, nghttp2_option, nghttp2_option_del)

static void check(struct http_session *session, int result)
{
    if (result < 0)
        session->phase = SESSION_BROKEN;
}

// nghttp2 copies the strings when they are submitted, and lowers the names' case.
static nghttp2_nv field_of(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value)};
}

static bool add_fields(field_list *list, const http_fields *fields)
{
    vec_each (field, fields)
        if (!vec_push(list, field_of(field->name, field->value)))
            return false;
    return true;
}

static bool is_request_head(const nghttp2_frame *frame)
{
    return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static struct exchange *receiver_on(nghttp2_session *http2, int32_t stream_id)
{
    struct exchange *exchange = nghttp2_session_get_stream_user_data(http2, stream_id);
    return exchange && exchange->state == EXCHANGE_RECEIVING ? exchange : NULL;
}

static int on_begin_headers(nghttp2_session *http2, const nghttp2_frame *frame, void *context)
{
    struct http_session *session = context;
    if (!is_request_head(frame))
        return 0;
    if (session->is_finishing) // the client may try again elsewhere
        return nghttp2_submit_rst_stream(http2, 0, frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
    struct exchange *exchange = exchange_begin(session);
    if (!exchange)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    exchange->stream_id = frame->hd.stream_id;
    return nghttp2_session_set_stream_user_data(http2, exchange->stream_id, exchange);
}

// nghttp2 has checked the field, and ended its name and value with a NUL.
static int on_header(nghttp2_session *http2, const nghttp2_frame *frame, const uint8_t *name_bytes,
                     size_t name_len, const uint8_t *value, size_t value_len, uint8_t flags,
                     void *context)
{
    (void)flags, (void)context;
    struct exchange *exchange = receiver_on(http2, frame->hd.stream_id);
    if (!exchange || !is_request_head(frame))
        return 0;
    const char *name = (const char *)name_bytes;
    struct http_intake *intake = &exchange->intake;
    intake_count_head(intake, name_len + value_len);
    // Even a refusal must know whether it goes to a gRPC client.
    if (intake_is_refused(intake) &&
        (strcmp(name, "content-type") != 0 || http_header(intake->request, name)))
        return 0;

    const char *copy = intake_copy(intake, value, value_len);
    if (!strcmp(name, ":method"))
        intake->request->method = copy;
    else if (!strcmp(name, ":path"))
        intake_set_target(intake, copy);
    else if (!strcmp(name, ":authority"))
        intake_add_header(intake, "host", copy);
    else if (*name != ':')
        intake_add_header(intake, intake_copy(intake, name, name_len), copy);
    return 0;
}

static void end_head(struct http_session *session, struct exchange *exchange, bool has_body)
{
    struct http_intake *intake = &exchange->intake;
    if (!intake->request->path && !intake_is_refused(intake))
        http_fail(intake->refusal, 501, "this server is not a proxy, so it takes no CONNECT");
    if (intake_end_head(intake) && has_body) {
        nghttp2_nv status = field_of(":status", "100");
        check(session, nghttp2_submit_headers(session->state, 0, exchange->stream_id, NULL, &status,
                                              1, NULL));
    }
}

static int on_data(nghttp2_session *http2, uint8_t flags, int32_t stream_id, const uint8_t *data,
                   size_t len, void *context)
{
    (void)flags, (void)context;
    struct exchange *exchange = receiver_on(http2, stream_id);
    if (exchange) {
        intake_add_body(&exchange->intake, data, len);
        exchange_advance(exchange, false);
    }
    return 0;
}

static int on_frame(nghttp2_session *http2, const nghttp2_frame *frame, void *session)
{
    struct exchange *exchange = receiver_on(http2, frame->hd.stream_id);
    if (exchange && is_request_head(frame))
        end_head(session, exchange, !ends_stream(frame));
    if (exchange && (is_request_head(frame) || ends_stream(frame)))
        exchange_advance(exchange, ends_stream(frame));
    return 0;
}

static int on_stream_closed(nghttp2_session *http2, int32_t stream_id, uint32_t cause,
                            void *context)
{
    (void)cause, (void)context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(http2, stream_id);
    if (exchange)
        exchange_end(exchange);
    return 0;
}

static bool submit_trailers(nghttp2_session *http2, const struct exchange *exchange)
{
    AUTO(vec_deinit) field_list fields = {0};
    return add_fields(&fields, &exchange->task.response.trailers) &&
           !nghttp2_submit_trailer(http2, exchange->stream_id, fields.items, fields.len);
}

static ssize_t read_reply(nghttp2_session *http2, int32_t stream_id, uint8_t *out, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)source, (void)context;
    struct exchange *exchange = nghttp2_session_get_stream_user_data(http2, stream_id);
    if (!exchange)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    struct reader piece = exchange_take_reply(exchange, room);
    memcpy(out, piece.data, piece.len);
    if (reader_left(&exchange->unsent))
        return (ssize_t)piece.len;
    *flags |= NGHTTP2_DATA_FLAG_EOF;
    if (exchange->task.response.trailers.len) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        if (!submit_trailers(http2, exchange))
            return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    }
    return (ssize_t)piece.len;
}

static void reply(struct http_session *session, struct exchange *exchange)
{
    const struct http_response *response = &exchange->task.response;
    char status[12], length[24];
    snprintf(status, sizeof status, "%d", response->status);
    snprintf(length, sizeof length, "%zu", response->body.len);
    bool states_length = response->body.len && !response->trailers.len;
    AUTO(vec_deinit) field_list fields = {0};
    if (response->body.failed || !vec_push(&fields, field_of(":status", status)) ||
        !add_fields(&fields, &response->headers) ||
        (states_length && !vec_push(&fields, field_of("content-length", length)))) {
        session->phase = SESSION_BROKEN;
        return;
    }
    nghttp2_data_provider body = {.read_callback = read_reply};
    check(session, nghttp2_submit_response(session->state, exchange->stream_id, fields.items,
                                           fields.len, exchange->unsent.len ? &body : NULL));
}

// A client that was refused early may go on sending until this. A reset straight after the reply
// would be within the rules, but curl 7 then loses the reply.
static void drop(struct http_session *session, struct exchange *exchange)
{
    nghttp2_session *http2 = session->state;
    bool is_answered = nghttp2_session_get_stream_local_close(http2, exchange->stream_id) == 1;
    nghttp2_session_set_stream_user_data(http2, exchange->stream_id, NULL);
    check(session, nghttp2_submit_rst_stream(http2, 0, exchange->stream_id,
                                             is_answered ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL));
    exchange_end(exchange);
}

static nghttp2_session *open_http2(struct http_session *session)
{
    AUTO(callbacks_release) nghttp2_session_callbacks *callbacks = NULL;
    AUTO(options_release) nghttp2_option *options = NULL;
    if (nghttp2_session_callbacks_new(&callbacks) || nghttp2_option_new(&options))
        return NULL;
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    nghttp2_option_set_no_closed_streams(options, true);
    nghttp2_session *http2;
    return nghttp2_session_server_new2(&http2, callbacks, session, options) ? NULL : http2;
}

static void *create(struct http_session *session)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, STREAM_WINDOW_BYTES},
    };
    nghttp2_session *http2 = open_http2(session);
    if (http2 && (nghttp2_submit_settings(http2, 0, settings, ARRAY_LEN(settings)) ||
                  nghttp2_session_set_local_window_size(http2, 0, 0, CONNECTION_WINDOW_BYTES)))
        nghttp2_session_del(TAKE(http2));
    return http2;
}

static void destroy(void *http2)
{
    nghttp2_session_del(http2);
}

static void receive(struct http_session *session, const uint8_t *data, size_t len)
{
    check(session, (int)nghttp2_session_mem_recv(session->state, data, len));
}

static void end_input(struct http_session *session)
{
    session->phase = SESSION_BROKEN;
}

static void finish(struct http_session *session)
{
    int32_t last_stream = nghttp2_session_get_last_proc_stream_id(session->state);
    check(session,
          nghttp2_submit_goaway(session->state, 0, last_stream, NGHTTP2_NO_ERROR, NULL, 0));
}

static void produce(struct http_session *session, struct buf *out)
{
    nghttp2_session *http2 = session->state;
    const uint8_t *frame;
    ssize_t len;
    while ((len = nghttp2_session_mem_send(http2, &frame)) > 0) {
        buf_append(out, frame, (size_t)len);
        if (out->len >= SESSION_OUTPUT_BYTES)
            return;
    }
    if (!nghttp2_session_want_read(http2) ||
        (session->is_finishing && TAILQ_EMPTY(&session->exchanges)))
        session->phase = SESSION_OVER;
    check(session, (int)len);
}

const struct protocol http2_protocol = {create, destroy, receive, end_input,
                                        finish, produce, reply,   drop};
