// The server's certificate and key, read again whenever their files change.
// Threads: one at a time per object.
#pragma once

#include "base/log.h"
#include "net/listener.h"
#include "net/openssl_library.h"

struct tls_identity;

/** OpenSSL must be loaded. The paths and the log must outlive the identity. */
struct pyro_error *tls_identity_create(struct tls_files files, const struct log *log,
                                       struct tls_identity **out);
void tls_identity_destroy(struct tls_identity *identity);

/**
 * Returns the settings for a new connection, valid until the next call. If the files have changed
 * into something unusable, it logs why and keeps the last good ones.
 */
SSL_CTX *tls_identity_context(struct tls_identity *identity);
