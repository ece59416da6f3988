// Carries requests from the event loop to worker threads, and their responses back.
// Threads: the loop's.
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "net/service.h"

struct exchange {
    struct http_request request;
    struct http_response response;
    void (*answered)(struct exchange *exchange); // called on the loop, never within a submit
    STAILQ_ENTRY(exchange) link;
};

struct lane_size {
    size_t threads;
    size_t max_waiting; // requests beyond these get a 429
};

struct dispatcher;

/** On error too, a non-NULL *out must be closed and destroyed. */
struct pyro_error *dispatcher_create(uv_loop_t *loop, const struct http_service *service,
                                     const struct lane_size sizes[HTTP_LANE_COUNT],
                                     struct dispatcher **out);

/** Leave the exchange alone until it is answered. */
void dispatcher_submit(struct dispatcher *dispatcher, struct exchange *exchange);

/** Takes no more work. What has begun is finished, what waits gets a 503, then the loop is let go.
 */
void dispatcher_close(struct dispatcher *dispatcher);

/** Call it when the loop has ended. */
void dispatcher_destroy(struct dispatcher *dispatcher);
