// What a listener serves.
#pragma once

#include "base/log.h"
#include "net/http.h"

/** Each lane has threads of its own, so that a crowd in one never delays the others. */
enum http_lane {
    HTTP_LANE_QUICK, // answers from memory, such as health checks
    HTTP_LANE_WRITE,
    HTTP_LANE_READ,
    HTTP_LANE_COUNT
};

/** The listener writes these, and any thread may read them. */
struct http_counters {
    atomic_size_t connections;              // open now
    atomic_size_t buffered_bytes;           // of requests and replies in progress
    atomic_size_t waiting[HTTP_LANE_COUNT]; // requests that no worker has taken yet
};

struct http_service {
    /**
     * Runs on the listener's thread once the headers are in, so it must not block. With false it
     * has filled in `response`, and the body is not kept. It may be NULL.
     */
    bool (*admit)(void *context, struct http_request *request, struct http_response *response);

    /** Runs on the listener's thread, so it must not block. */
    enum http_lane (*lane_of)(const struct http_request *request);

    /** Runs on the lane's threads, several calls at once. `response` starts as an empty 200. */
    void (*handle)(void *context, struct http_request *request, struct http_response *response);
    void *context;
    struct http_counters *counters; // zeroed, and kept until the listener is gone; or NULL
    const struct log *log;          // for what happens to the certificate; or NULL

    /**
     * Runs on the listener's thread for each request that is answered without `handle`, whether by
     * `admit` or for a limit. Its method and path are NULL if they never came. It may be NULL.
     */
    void (*on_refusal)(void *context, const struct http_request *request,
                       const struct http_response *response);
};

/** Readies for the wire a response that `handle` did not make. */
static inline void http_service_refuse(const struct http_service *service,
                                       const struct http_request *request,
                                       struct http_response *response)
{
    if (service->on_refusal)
        service->on_refusal(service->context, request, response);
    http_encode(request, response);
}
