// A blocking HTTP client that keeps its connections, and honours the usual proxy variables.
// The first client loads libcurl. Threads: one at a time per client.
#pragma once

#include <stdatomic.h>

#include "net/url.h"

#define HTTP_USER_AGENT "pyrometer/" PYRO_VERSION
#define HTTP_CANCEL_CHECK_MS 20

struct http_client;

struct http_call {
    const char *url;
    const char *const *headers; // "Name: value" lines that end with NULL; or NULL
    const void *body;           // NULL makes it a GET, which follows redirects
    size_t body_len;
    const char *method;        // in place of GET or POST; it follows no redirect
    const char *ca_file;       // the certificates to trust; NULL: the system's
    int64_t timeout_ns;        // for the whole call; 0: none
    const atomic_bool *cancel; // once set, the call gives up within 20 ms; or NULL

    // The reply's body goes to a buffer, or else to a descriptor. A longer one is an error.
    struct buf *reply;
    int reply_fd;
    size_t reply_limit;
    struct buf *reply_head; // if set, gets its status line and headers, as they were sent
};

struct pyro_error *http_client_create(struct http_client **out);
void http_client_destroy(struct http_client *client);
DEFINE_RELEASE(http_client_release, struct http_client, http_client_destroy)

/** Any status is a success. Failing to get one is PYRO_ERROR_UNAVAILABLE. */
struct pyro_error *http_client_call(struct http_client *client, const struct http_call *call,
                                    int *status);
