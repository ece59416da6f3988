#include "net/exchange.h"

#include "base/clock.h"
#include "net/http_session.h"

// A reply counts for no more than this share of the limit, so that one of any size can be sent.
#define LARGE_REPLIES_AT_ONCE 4

#define BODY_LIMIT_HINT " (--max-body-mib); compress it or send less at a time"

void exchanges_init(struct exchanges *all, const struct http_limits *limits,
                    const struct http_service *service, struct dispatcher *dispatcher)
{
    *all = (struct exchanges){.limits = *limits, .service = *service, .dispatcher = dispatcher};
    TAILQ_INIT(&all->requests.by_silence);
    TAILQ_INIT(&all->replies.by_silence);
}

// Moves the exchange to the end of `ledger`, or with NULL out of any.
static void charge(struct exchange *exchange, struct ledger *ledger, size_t bytes)
{
    if (exchange->ledger) {
        TAILQ_REMOVE(&exchange->ledger->by_silence, exchange, in_ledger);
        exchange->ledger->bytes -= exchange->charged_bytes;
    }
    exchange->ledger = ledger;
    exchange->charged_bytes = bytes;
    if (ledger) {
        TAILQ_INSERT_TAIL(&ledger->by_silence, exchange, in_ledger);
        ledger->bytes += bytes;
    }
    struct exchanges *all = exchange->all;
    all->service.counters->buffered_bytes = all->requests.bytes + all->replies.bytes;
}

// Headers count too: compressed, a few bytes of HTTP/2 can stand for many.
static size_t footprint(const struct exchange *exchange)
{
    const struct http_request *request = &exchange->task.request;
    size_t fields = request->params.cap + request->headers.cap;
    return sizeof *exchange + exchange->intake.head_bytes + fields * sizeof(struct http_field) +
           request->body.len + exchange->task.response.body.len;
}

static void destroy(struct exchange *exchange)
{
    charge(exchange, NULL, 0);
    http_request_deinit(&exchange->task.request);
    http_response_deinit(&exchange->task.response);
    free(exchange);
}

static void drop(struct exchange *exchange)
{
    struct http_session *session = exchange->session;
    session->protocol->drop(session, exchange);
    session->changed(session);
}

static void send_reply(struct exchange *exchange)
{
    struct exchanges *all = exchange->all;
    struct http_request *request = &exchange->task.request;
    const struct buf *body = &exchange->task.response.body;
    buf_deinit(&request->body);
    exchange->state = EXCHANGE_SENDING;
    exchange->due_ns = add_saturating(clock_monotonic_ns(), all->limits.transfer_timeout_ns);
    exchange->unsent = reader_of(body->data, http_is_head(request) ? 0 : body->len);

    size_t limit = all->limits.max_buffered_bytes;
    size_t bytes = MIN(footprint(exchange), limit / LARGE_REPLIES_AT_ONCE);
    while (all->replies.bytes + bytes > limit)
        drop(TAILQ_FIRST(&all->replies.by_silence));
    charge(exchange, &all->replies, bytes);

    struct http_session *session = exchange->session;
    session->protocol->reply(session, exchange);
    session->changed(session);
}

static void send_refusal(struct exchange *exchange)
{
    http_service_refuse(&exchange->all->service, &exchange->task.request, &exchange->task.response);
    send_reply(exchange);
}

static void on_answered(struct task *task)
{
    struct exchange *exchange = CONTAINER_OF(task, struct exchange, task);
    if (exchange->session)
        send_reply(exchange);
    else
        destroy(exchange);
}

struct exchange *exchange_begin(struct http_session *session)
{
    struct exchanges *all = session->all;
    struct exchange *exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return NULL;
    exchange->all = all;
    exchange->session = session;
    exchange->task.answered = on_answered;
    exchange->intake = (struct http_intake){.request = &exchange->task.request,
                                            .refusal = &exchange->task.response,
                                            .service = &all->service,
                                            .max_body_bytes = all->limits.max_body_bytes,
                                            .body_limit_hint = BODY_LIMIT_HINT,
                                            .lacks_tls = session->lacks_tls};
    exchange->due_ns = add_saturating(clock_monotonic_ns(), all->limits.transfer_timeout_ns);
    TAILQ_INSERT_TAIL(&session->exchanges, exchange, in_session);
    charge(exchange, &all->requests, footprint(exchange));
    return exchange;
}

// The longest silent go first, so that stalled uploads cannot keep out those that flow.
static void enforce_request_limit(struct exchanges *all)
{
    for (struct exchange *exchange = TAILQ_FIRST(&all->requests.by_silence), *next;
         exchange && all->requests.bytes > all->limits.max_buffered_bytes; exchange = next) {
        next = TAILQ_NEXT(exchange, in_ledger);
        if (exchange->state != EXCHANGE_RECEIVING)
            continue;
        http_fail(&exchange->task.response, 429,
                  "requests in progress are over the limit of %zu bytes, which grows with "
                  "--max-body-mib; try again later",
                  all->limits.max_buffered_bytes);
        send_refusal(exchange);
    }
}

static bool is_past_deadline(const struct http_request *request)
{
    return request->deadline_ns && clock_monotonic_ns() >= request->deadline_ns;
}

static void refuse_as_late(struct exchange *exchange)
{
    struct http_response *response = &exchange->task.response;
    if (exchange->all->stopping)
        http_fail(response, 503, STOPPING_MESSAGE);
    else if (is_past_deadline(&exchange->task.request))
        http_fail(response, 504, "the client's deadline passed before work on the request began");
    else
        http_fail(response, 408, "the request did not arrive within %gs (--transfer-timeout)",
                  (double)exchange->all->limits.transfer_timeout_ns / NS_PER_SEC);
    send_refusal(exchange);
}

static void submit(struct exchange *exchange)
{
    if (exchange->all->stopping || is_past_deadline(&exchange->task.request)) {
        refuse_as_late(exchange);
        return;
    }
    exchange->state = EXCHANGE_HANDLING;
    exchange->due_ns = exchange->task.request.deadline_ns ?: INT64_MAX;
    exchange->task.bytes = exchange->charged_bytes;
    dispatcher_submit(exchange->all->dispatcher, &exchange->task);
}

void exchange_advance(struct exchange *exchange, bool is_complete)
{
    const struct http_request *request = &exchange->task.request;
    if (intake_is_refused(&exchange->intake)) {
        send_refusal(exchange);
        return;
    }
    if (request->deadline_ns)
        exchange->due_ns = MIN(exchange->due_ns, request->deadline_ns);
    charge(exchange, &exchange->all->requests, footprint(exchange));
    // A health check gets through even when uploads have taken all the memory.
    if (!is_complete || request->body.len)
        enforce_request_limit(exchange->all);
    if (is_complete && exchange->state == EXCHANGE_RECEIVING)
        submit(exchange);
}

void exchange_expire(struct exchange *exchange)
{
    if (exchange->state == EXCHANGE_SENDING)
        drop(exchange);
    else if (exchange->state == EXCHANGE_RECEIVING ||
             dispatcher_withdraw(exchange->all->dispatcher, &exchange->task))
        refuse_as_late(exchange);
    else // its handler watches the deadline from here on
        exchange->due_ns = INT64_MAX;
}

struct reader exchange_take_reply(struct exchange *exchange, size_t max)
{
    charge(exchange, exchange->ledger, exchange->charged_bytes);
    return read_sub(&exchange->unsent, MIN(max, reader_left(&exchange->unsent)));
}

void exchange_end(struct exchange *exchange)
{
    struct http_session *session = TAKE(exchange->session);
    TAILQ_REMOVE(&session->exchanges, exchange, in_session);
    session->idle_since_ns = clock_monotonic_ns();
    if (exchange->state == EXCHANGE_HANDLING &&
        !dispatcher_withdraw(exchange->all->dispatcher, &exchange->task))
        exchange->task.request.abandoned = true;
    else
        destroy(exchange);
}
