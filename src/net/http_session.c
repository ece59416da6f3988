#include "net/http_session.h"

#include <string.h>

#include "base/clock.h"

// How HTTP/2's preface begins, and no HTTP/1.1 request does. It is sent under TLS too.
#define HTTP2_GREETING "PRI "

void http_session_init(struct http_session *session, struct exchanges *all,
                       void (*changed)(struct http_session *session))
{
    *session = (struct http_session){
        .all = all, .changed = changed, .idle_since_ns = clock_monotonic_ns()};
    TAILQ_INIT(&session->exchanges);
}

void http_session_deinit(struct http_session *session)
{
    if (session->protocol)
        session->protocol->destroy(session->state);
    while (!TAILQ_EMPTY(&session->exchanges))
        exchange_end(TAILQ_FIRST(&session->exchanges));
    buf_deinit(&session->greeting);
}

static void greet(struct http_session *session, const void *data, size_t len)
{
    struct buf *greeting = &session->greeting;
    buf_append(greeting, data, len);
    if (greeting->failed) {
        session->phase = SESSION_BROKEN;
        return;
    }
    size_t needed = strlen(HTTP2_GREETING);
    bool is_http2 = !memcmp(greeting->data, HTTP2_GREETING, MIN(greeting->len, needed));
    if (is_http2 && greeting->len < needed)
        return;
    const struct protocol *protocol = is_http2 ? &http2_protocol : &http1_protocol;
    if ((session->state = protocol->create(session))) {
        session->protocol = protocol;
        protocol->receive(session, greeting->data, greeting->len);
    } else {
        session->phase = SESSION_BROKEN;
    }
    buf_deinit(greeting);
}

void http_session_receive(struct http_session *session, const void *data, size_t len)
{
    if (session->phase != SESSION_OPEN || !len)
        return;
    if (session->protocol)
        session->protocol->receive(session, data, len);
    else
        greet(session, data, len);
}

static void finish(struct http_session *session)
{
    if (session->phase != SESSION_OPEN || session->is_finishing)
        return;
    session->is_finishing = true;
    if (session->protocol)
        session->protocol->finish(session);
    else
        session->phase = SESSION_OVER;
}

void http_session_end_input(struct http_session *session)
{
    finish(session);
    if (session->phase == SESSION_OPEN)
        session->protocol->end_input(session);
}

void http_session_produce(struct http_session *session, struct buf *out)
{
    if (session->phase == SESSION_OPEN && session->protocol)
        session->protocol->produce(session, out);
    if (out->failed)
        session->phase = SESSION_BROKEN;
}

static struct exchange *first_due(const struct http_session *session)
{
    struct exchange *first = TAILQ_FIRST(&session->exchanges);
    for (struct exchange *other = first; other; other = TAILQ_NEXT(other, in_session))
        if (other->due_ns < first->due_ns)
            first = other;
    return first;
}

int64_t http_session_due_ns(const struct http_session *session)
{
    if (session->phase != SESSION_OPEN)
        return INT64_MAX;
    const struct exchange *first = first_due(session);
    if (first)
        return first->due_ns;
    if (session->is_finishing)
        return INT64_MAX;
    return add_saturating(session->idle_since_ns, session->all->limits.idle_timeout_ns);
}

// One exchange's end may bring that of others, so each round looks afresh.
void http_session_expire(struct http_session *session, int64_t now_ns)
{
    while (http_session_due_ns(session) <= now_ns) {
        struct exchange *first = first_due(session);
        if (first)
            exchange_expire(first);
        else
            finish(session);
    }
}

bool http_session_is_handling(const struct http_session *session)
{
    for (const struct exchange *exchange = TAILQ_FIRST(&session->exchanges); exchange;
         exchange = TAILQ_NEXT(exchange, in_session))
        if (exchange->state == EXCHANGE_HANDLING)
            return true;
    return false;
}

void http_session_stop(struct http_session *session)
{
    finish(session);
    int64_t now_ns = clock_monotonic_ns();
    for (struct exchange *exchange = TAILQ_FIRST(&session->exchanges); exchange;
         exchange = TAILQ_NEXT(exchange, in_session)) {
        exchange->task.request.abandoned = true;
        if (exchange->state == EXCHANGE_RECEIVING)
            exchange->due_ns = now_ns;
        else if (exchange->state == EXCHANGE_SENDING)
            exchange->due_ns =
                MIN(exchange->due_ns, now_ns + session->all->limits.transfer_timeout_ns);
    }
    session->changed(session);
}
