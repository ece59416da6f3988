// HTTP/1.1: one exchange at a time.
#include "net/http1.h"
#include "net/http_session.h"

struct http1 {
    struct exchange *exchange; // NULL between requests
    struct http1_parser parser;
    struct buf head;      // to be sent before the reply's body
    struct buf pipelined; // what came after the current request
};

static void *create(struct http_session *session)
{
    (void)session;
    return calloc(1, sizeof(struct http1));
}

static void destroy(void *state)
{
    struct http1 *http1 = state;
    http1_parser_deinit(&http1->parser);
    buf_deinit(&http1->head);
    buf_deinit(&http1->pipelined);
    free(http1);
}

// The socket is still read meanwhile, to learn if the client leaves, but only this once.
static void keep_for_later(struct http_session *session, const uint8_t *data, size_t len)
{
    struct http1 *http1 = session->state;
    if (!http1->parser.keep_alive || !len)
        return;
    buf_append(&http1->pipelined, data, len);
    session->is_full = true;
    if (http1->pipelined.failed)
        session->phase = SESSION_BROKEN;
}

static void parse(struct http_session *session, const uint8_t *data, size_t len)
{
    struct http1 *http1 = session->state;
    size_t used;
    enum http1_progress progress = http1_parse(&http1->parser, (const char *)data, len, &used);
    keep_for_later(session, data + used, len - used);
    exchange_advance(http1->exchange, progress == HTTP1_COMPLETE);
    if (http1->exchange->state == EXCHANGE_RECEIVING && http1->parser.expects_continue)
        buf_puts(&http1->head, "HTTP/1.1 100 Continue\r\n\r\n");
    http1->parser.expects_continue = false;
}

static void receive(struct http_session *session, const uint8_t *data, size_t len)
{
    struct http1 *http1 = session->state;
    if (!http1->exchange && !http1->pipelined.len) {
        if (!(http1->exchange = exchange_begin(session))) {
            session->phase = SESSION_BROKEN;
            return;
        }
        http1_parser_init(&http1->parser, &http1->exchange->intake);
    }
    if (http1->exchange && http1->exchange->state == EXCHANGE_RECEIVING)
        parse(session, data, len);
    else
        keep_for_later(session, data, len);
}

// The client may have closed only its sending side, so an upload goes on and is answered.
static void end_input(struct http_session *session)
{
    struct exchange *exchange = ((struct http1 *)session->state)->exchange;
    exchange->task.request.abandoned = true;
    if (exchange->state == EXCHANGE_RECEIVING)
        session->phase = SESSION_BROKEN;
}

static void finish(struct http_session *session)
{
    if (!((struct http1 *)session->state)->exchange)
        session->phase = SESSION_OVER;
}

static void reply(struct http_session *session, struct exchange *exchange)
{
    struct http1 *http1 = session->state;
    http1->parser.keep_alive &= !session->is_finishing;
    http1_write_head(&http1->parser, &exchange->task.response, &http1->head);
    if (exchange->task.response.body.failed)
        session->phase = SESSION_BROKEN;
}

static void end_exchange(struct http1 *http1)
{
    http1_parser_deinit(&http1->parser);
    exchange_end(TAKE(http1->exchange));
}

static void drop(struct http_session *session, struct exchange *exchange)
{
    (void)exchange;
    end_exchange(session->state);
    session->phase = SESSION_BROKEN;
}

static void read_pipelined(struct http_session *session)
{
    struct http1 *http1 = session->state;
    AUTO(buf_deinit) struct buf pipelined = http1->pipelined;
    http1->pipelined = (struct buf){0};
    session->is_full = false;
    receive(session, pipelined.data, pipelined.len);
}

static void produce(struct http_session *session, struct buf *out)
{
    struct http1 *http1 = session->state;
    // Not before the last reply is out, so a client that reads none gets no more work done.
    if (!http1->exchange && http1->pipelined.len)
        read_pipelined(session);
    *out = http1->head;
    http1->head = (struct buf){0};
    if (!http1->exchange || http1->exchange->state != EXCHANGE_SENDING)
        return;
    struct reader piece = exchange_take_reply(http1->exchange, SESSION_OUTPUT_BYTES);
    buf_append(out, piece.data, piece.len);
    if (reader_left(&http1->exchange->unsent))
        return;
    http1_write_tail(&http1->parser, &http1->exchange->task.response, out);
    end_exchange(http1);
    if (session->phase == SESSION_OPEN && (!http1->parser.keep_alive || session->is_finishing))
        session->phase = SESSION_OVER;
}

const struct protocol http1_protocol = {create, destroy, receive, end_input,
                                        finish, produce, reply,   drop};
