// One connection to an endpoint, which carries one request. No step waits for the client.
#pragma once

#include "api/endpoint_page.h"
#include "net/http1.h"

/** What the visits of one endpoint share. */
struct site {
    struct pyro_profiler_opts opts;
    struct pyro_profiler *standing; // of opts.kinds; NULL if there are none
    size_t profiles_under_way;
};

enum visit_phase {
    VISIT_READING,
    VISIT_PROFILING,
    VISIT_WRITING,
    VISIT_OVER
};

struct visit {
    struct site *site;
    int socket;
    enum visit_phase phase;
    int64_t deadline_ns; // of the phase, on the monotonic clock

    struct http1_parser parser;
    struct http_intake intake;
    struct http_request request;
    struct http_response response;

    const struct page *page;
    struct pyro_profiler *profiler; // its own, for a page that is on request
    struct pyro_profile *earlier;   // or else the standing profiler's state at the start

    struct buf output;
    size_t sent;
};

/**
 * Held while an endpoint opens or closes a descriptor or a profiler, and across fork(), so that a
 * child knows exactly which of them it has to close.
 */
void endpoints_lock(void);
void endpoints_unlock(void);

/** Takes the socket. NULL when out of memory. Called with the lock held. */
struct visit *visit_create(struct site *site, int socket);

/** Returns the poll() events that it waits for. */
short visit_events(const struct visit *visit);

/** Goes on after an event, or else after its deadline. */
void visit_advance(struct visit *visit, bool has_event);

/** Closes the socket and ends any profiler. Called with the lock held. */
void visit_close(struct visit *visit);

/** Closes and frees it. Called with the lock held. */
void visit_destroy(struct visit *visit);
