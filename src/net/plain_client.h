// POST over HTTP/1.1 with no proxy, which is not worth the memory that libcurl takes.
// Threads: one at a time per client.
#pragma once

#include "net/http_client.h"
#include "net/tls.h"

/** A zeroed one is ready. It keeps its connection, so all its calls must go to one server. */
struct plain_client {
    bool is_connected;
    int socket;
    struct tls *tls; // or NULL
};

/** Whether `url` needs nothing more. It reads the proxy variables, which local servers ignore. */
bool plain_client_suits(const char *url);

/**
 * As http_client_call(), for a call with a body, a timeout and a `reply` buffer. Looking up a
 * host's name can be neither timed out nor cancelled.
 */
struct pyro_error *plain_client_post(struct plain_client *client, const struct http_call *call,
                                     int *status);

/** Closes the connection, and leaves the client ready. */
void plain_client_deinit(struct plain_client *client);
