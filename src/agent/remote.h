// The server that an agent uploads to: where it is, and what every request to it carries.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "net/plain_client.h"

/** All but the address may be NULL or "". */
struct remote_options {
    const char *address;
    const char *auth_token;      // sent as a bearer token
    const char *user, *password; // for basic authentication
    const char *tenant_id;
    const char *const *headers; // "Name: value" lines
    size_t header_count;
    const char *ca_file;
};

struct remote_server {
    const char *shown_url; // without any password
    const char *ca_file;
    VEC(const char *) headers; // the last is NULL
    VEC(const char *) secrets;
    bool is_plain;
    struct arena text;
};

/** One thread's connection to a remote. A zeroed one is ready. */
struct remote_link {
    struct plain_client plain;
    struct http_client *full;
};

/** Checks and copies the options into a zeroed `remote`. No error quotes a secret. */
struct pyro_error *remote_server_init(struct remote_server *remote,
                                      const struct remote_options *options);
void remote_server_deinit(struct remote_server *remote);

struct remote_request {
    const char *path;       // from its slash on, with any query
    const struct buf *body; // sent as application/proto
    int64_t timeout_ns;
    const atomic_bool *cancel; // or NULL
    size_t reply_limit;        // 0: 1 MiB
    struct buf *reply_head;    // or NULL
};

/**
 * A status other than 2xx is an error, whose `reply` has our secrets blanked out. An error of code
 * PYRO_ERROR_UNAVAILABLE is worth another try. *status is left alone if no reply came.
 */
struct pyro_error *remote_post(const struct remote_server *remote, struct remote_link *link,
                               const struct remote_request *request, struct buf *reply,
                               int *status);

/** As remote_post(), for a Push request. */
struct pyro_error *remote_push(const struct remote_server *remote, struct remote_link *link,
                               const struct buf *body, int64_t timeout_ns,
                               const atomic_bool *cancel, int *status);

/** Closes the connection, and leaves the link ready. */
void remote_link_deinit(struct remote_link *link);
