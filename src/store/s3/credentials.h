// The keys for S3: from the standard variables, else from a web identity that they name, else from
// AWS's shared files. No metadata service is ever asked.
//
// Threads: any.
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/error.h"

struct aws_keys {
    const char *id, *secret;
    const char *token; // or NULL
};

/** Set `region` and initialise `lock`. */
struct aws_credentials {
    const char *region;
    pthread_mutex_t lock;

    struct aws_keys keys;
    struct arena text; // of the keys
    int64_t fetched_ns, renew_ns, expiry_ns;
    bool is_renewing;
};

void aws_credentials_deinit(struct aws_credentials *credentials);

/** Gives a copy of the keys in `arena`. It renews them first if that is due. */
struct pyro_error *aws_credentials_get(struct aws_credentials *credentials, struct arena *arena,
                                       struct aws_keys *out);

/** Makes a renewal due, as the keys were refused. Returns false if they are new. */
bool aws_credentials_doubt(struct aws_credentials *credentials);
