// Carries requests from the event loop to worker threads, and their responses back.
// Threads: the loop's.
#pragma once

#include <sys/queue.h>
#include <uv.h>

#include "net/service.h"

#define STOPPING_MESSAGE "the server is stopping; try again later"

struct task {
    struct http_request request;
    struct http_response response;
    size_t bytes;                        // that the request holds
    void (*answered)(struct task *task); // called on the loop, never within a submit

    struct lane *waits_in; // NULL once a worker has it
    TAILQ_ENTRY(task) link;
};

struct lane_size {
    size_t threads;
    size_t max_waiting;       // requests beyond these get a 429
    size_t max_waiting_bytes; // and so do those beyond these, unless none waits
};

struct dispatcher;

/** The service must have counters. On error too, a non-NULL *out must be closed and destroyed. */
struct pyro_error *dispatcher_create(uv_loop_t *loop, const struct http_service *service,
                                     const struct lane_size sizes[HTTP_LANE_COUNT],
                                     struct dispatcher **out);

/** Leave the task alone until it is answered, with a response that is ready for the wire. */
void dispatcher_submit(struct dispatcher *dispatcher, struct task *task);

/** Takes a task back, unanswered. False if it is too late for that. */
bool dispatcher_withdraw(struct dispatcher *dispatcher, struct task *task);

/** Takes no more work. What has begun is finished, what waits gets a 503, then the loop is let go.
 */
void dispatcher_close(struct dispatcher *dispatcher);

/** Call it when the loop has ended. */
void dispatcher_destroy(struct dispatcher *dispatcher);
