// A TLS client over a non-blocking socket. It loads the system's OpenSSL when first needed.
// Threads: one at a time per object. The calling thread must block SIGPIPE.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct tls;

/** Whether OpenSSL can be loaded. A static binary leaves TLS to its libcurl. */
bool tls_is_available(void);

/** Prepares to verify `host`. `ca_file` holds the certificates to trust; NULL: the system's. */
struct pyro_error *tls_create(int socket, const char *host, const char *ca_file, struct tls **out);

/** It leaves the socket open. NULL is allowed. */
void tls_destroy(struct tls *tls);

/** Goes as far as it can. *events is then what to poll for, or 0 once the handshake is done. */
struct pyro_error *tls_shake_hands(struct tls *tls, short *events);

/** As send() and recv(). */
ssize_t tls_send(struct tls *tls, const void *data, size_t len);
ssize_t tls_receive(struct tls *tls, void *out, size_t len);
