// One libcurl multi handle, driven by a libuv loop. libcurl walks all of a handle's connections and
// cached names whenever a transfer ends, so thousands of targets need many small pools.
// Threads: the loop's.
#pragma once

#include <uv.h>

#include "net/curl_library.h"

#define TRANSFER_POOL_SIZE 128

struct transfer_pool {
    uv_timer_t timer;
    CURLM *multi;

    /** Called after libcurl has worked, outside its callbacks. */
    void (*on_progress)(struct transfer_pool *pool);

    // For the owner.
    void *owner;
    size_t member_count;
    struct transfer_pool *next;
};

/** libcurl must be loaded. NULL when out of memory or of descriptors. */
struct transfer_pool *transfer_pool_create(uv_loop_t *loop,
                                           void (*on_progress)(struct transfer_pool *pool));

/** Remove its transfers first. The loop frees it soon after. */
void transfer_pool_close(struct transfer_pool *pool);
