// One client's conversation: its bytes to exchanges, and their replies to bytes. The first bytes
// tell which version of HTTP it is in. It does no I/O. Threads: the loop's.
#pragma once

#include "net/exchange.h"

enum session_phase {
    SESSION_OPEN,
    SESSION_OVER,   // nothing follows what has been produced
    SESSION_BROKEN, // not even that is worth sending
};

struct http_session {
    enum session_phase phase;
    bool is_full;   // it wants no more input for now
    bool lacks_tls; // every request is to be refused for that

    /** Says that there may be output, or a new phase or deadline. It must not call the session. */
    void (*changed)(struct http_session *session);

    struct exchanges *all;
    TAILQ_HEAD(, exchange) exchanges;
    int64_t idle_since_ns;
    bool is_finishing;               // it ends with the exchanges that it has
    struct buf greeting;             // the first bytes, while they are too few to tell
    const struct protocol *protocol; // NULL until then
    void *state;                     // the protocol's
};

/** A version of HTTP. Each function reports a failure by the session's phase. */
struct protocol {
    void *(*create)(struct http_session *session); // NULL when out of memory
    void (*destroy)(void *state);
    void (*receive)(struct http_session *session, const uint8_t *data, size_t len);
    void (*end_input)(struct http_session *session);
    void (*finish)(struct http_session *session);
    void (*produce)(struct http_session *session, struct buf *out);

    // These may be called from within any session's `receive` or `produce`.
    void (*reply)(struct http_session *session, struct exchange *exchange);
    void (*drop)(struct http_session *session,
                 struct exchange *exchange); // it must end the exchange
};

extern const struct protocol http1_protocol, http2_protocol;

/** About how much http_session_produce() gives at a time. */
#define SESSION_OUTPUT_BYTES 65536

void http_session_init(struct http_session *session, struct exchanges *all,
                       void (*changed)(struct http_session *session));
void http_session_deinit(struct http_session *session);

void http_session_receive(struct http_session *session, const void *data, size_t len);

/** Says that the client has closed its side. */
void http_session_end_input(struct http_session *session);

/** Fills the empty `out` with the next bytes for the client, if there are any. */
void http_session_produce(struct http_session *session, struct buf *out);

/** Acts on the deadlines that have passed. */
void http_session_expire(struct http_session *session, int64_t now_ns);

/** Returns the next deadline, or INT64_MAX. */
int64_t http_session_due_ns(const struct http_session *session);

/** Whether a worker has one of its requests, or is about to. */
bool http_session_is_handling(const struct http_session *session);

/** Winds the session up, once `all->stopping` is set. */
void http_session_stop(struct http_session *session);
