// A source of profiles. The agent drives one, and so does a recording to a file.
#pragma once

#include "profile/profile.h"

struct backend {
    const char *name; // of the profiles that it gives, as the server knows them: "process_cpu"

    /**
     * Adds what has been gathered since the previous call to `profile`, which is empty or holds
     * this backend's earlier results. Profiling goes on unless `is_last`. Slow work gives up at
     * `deadline_ns` on the monotonic clock. Threads: any, one call at a time.
     */
    struct pyro_error *(*collect)(struct backend *backend, bool is_last, int64_t deadline_ns,
                                  struct pyro_profile *profile);
};
