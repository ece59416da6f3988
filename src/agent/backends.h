// The backends of one agent, and which of them are started. A zeroed set is empty and ready.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct backends {
    VEC(struct pyro_backend) all; // the names are our own copies
    size_t started;               // from the first on
};

/** Checks and copies `backend`, whose `size` is not read. On error it is destroyed. */
struct pyro_error *backends_add(struct backends *backends, const struct pyro_backend *backend);

/** Starts all, or on error leaves none started. */
struct pyro_error *backends_start(struct backends *backends);

/** Stops those that are started. Each must then be collected from once more. */
void backends_stop(struct backends *backends);

/** Stops those that are started, and throws away what they have gathered. */
void backends_abandon(struct backends *backends);

void backends_after_fork(const struct backends *backends);

/** Destroys them all. */
void backends_deinit(struct backends *backends);

static inline void backend_destroy(const struct pyro_backend *backend)
{
    if (backend->destroy)
        backend->destroy(backend->context);
}
