// Requests in progress, in any version of HTTP: their deadlines and their share of memory.
// Threads: the loop's.
#pragma once

#include "base/reader.h"
#include "net/dispatcher.h"
#include "net/intake.h"
#include "net/listener.h"

struct http_session;

/** Memory that clients make us hold. */
struct ledger {
    TAILQ_HEAD(, exchange) by_silence; // the longest silent first
    size_t bytes;
};

/** What all of a listener's exchanges share. */
struct exchanges {
    struct http_limits limits;
    struct http_service service; // its counters are not NULL
    struct dispatcher *dispatcher;
    struct ledger requests, replies; // apart, so that unread replies cannot keep uploads out
    bool stopping;
};

enum exchange_state {
    EXCHANGE_RECEIVING,
    EXCHANGE_HANDLING, // the dispatcher has the task, of which only `abandoned` may be touched
    EXCHANGE_SENDING,
};

struct exchange {
    enum exchange_state state;
    struct task task;
    struct http_intake intake;
    struct reader unsent; // of the response's body
    int64_t due_ns;       // when exchange_expire() must be called; INT64_MAX: never
    int32_t stream_id;    // in HTTP/2

    struct exchanges *all;
    struct http_session *session; // NULL once it is gone, while a worker still has the task
    struct ledger *ledger;
    size_t charged_bytes;
    TAILQ_ENTRY(exchange) in_session, in_ledger;
};

void exchanges_init(struct exchanges *all, const struct http_limits *limits,
                    const struct http_service *service, struct dispatcher *dispatcher);

/** Returns NULL when out of memory. */
struct exchange *exchange_begin(struct http_session *session);

/**
 * Acts on what the intake was given. This exchange, or one of any session that is still
 * receiving, may get its reply at once, and others that are sending may be dropped.
 */
void exchange_advance(struct exchange *exchange, bool is_complete);

/** Gives up on the exchange's present step. The same may happen as in exchange_advance(). */
void exchange_expire(struct exchange *exchange);

/** Takes up to `max` of the bytes that are still to be sent. */
struct reader exchange_take_reply(struct exchange *exchange, size_t max);

/** Lets go of the exchange, in any state. */
void exchange_end(struct exchange *exchange);
