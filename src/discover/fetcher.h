// Thousands of HTTP GETs at once on one thread: libcurl's multi interface on a libuv loop.
// Threads: the loop's.
#pragma once

#include "base/buf.h"
#include "discover/http_options.h"
#include "discover/transfer_pool.h"

struct fetch;

struct fetcher {
    uv_loop_t *loop;
    struct transfer_pool *pools;
    size_t member_count; // of all pools
    size_t active, max_connections;
    size_t held_bytes;   // in the bodies that are on their way
    struct fetch *fresh; // streams with bytes that their owner has not seen
};

struct fetch_request {
    const char *url;
    const struct http_options *http;
    int64_t timeout_ns;
    size_t body_limit;

    /** Owns `error`. Any status but 200 is one. It may start the fetch again. */
    void (*on_done)(struct fetch *fetch, struct pyro_error *error);

    /** Optional: makes it a stream. It removes what it has used from the body, and may cancel. */
    void (*on_data)(struct fetch *fetch);
};

/** Its owner embeds it. A zeroed one is idle. */
struct fetch {
    struct buf body; // the owner may take it in on_done, after which it is freed
    long status;

    struct fetcher *fetcher;
    struct transfer_pool *pool;
    struct fetch_request request;
    CURL *easy; // NULL when idle
    struct curl_slist *headers, *connect_to;
    struct pyro_error *body_error;
    size_t held_bytes; // its part of the fetcher's
    struct fetch *next_fresh;
    bool is_fresh, is_from_pprof;
    char *detail;
};

struct pyro_error *fetcher_init(struct fetcher *fetcher, uv_loop_t *loop);

/** Cancel every fetch first. Accepts a zeroed fetcher. */
void fetcher_deinit(struct fetcher *fetcher);

/** Starts an idle fetch. After an error no callback comes. The URL is copied. */
struct pyro_error *fetch_start(struct fetcher *fetcher, struct fetch *fetch,
                               const struct fetch_request *request);

/** Makes the fetch idle, with no callback. One that was ever started needs this at its end. */
void fetch_cancel(struct fetch *fetch);

/** For fetcher.c: gives a new transfer its URL, credentials, TLS and proxy. */
struct pyro_error *fetch_apply_options(struct fetch *fetch);
