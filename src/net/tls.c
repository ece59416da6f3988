#include "net/tls.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glob.h>
#include <poll.h>

#include "net/fork_gate.h"
#include "net/openssl_library.h"

struct tls {
    SSL *ssl;
};

bool tls_is_available(void)
{
#ifdef PYRO_STATIC
    return false;
#else
    return openssl_library_load();
#endif
}

static struct pyro_error *failure(const char *otherwise)
{
    return error_new(PYRO_ERROR_UNAVAILABLE, "TLS: %s", openssl_reason(otherwise));
}

// A folder of hashed names is read one certificate at a time, and a bundle all at once, which takes
// megabytes and 100 ms.
static bool trust(SSL_CTX *context, const char *ca_file)
{
    if (ca_file)
        return openssl.SSL_CTX_load_verify_locations(context, ca_file, NULL);
    glob_t hashed = {0};
    bool has_folder = !getenv("SSL_CERT_FILE") && !getenv("SSL_CERT_DIR") &&
                      !glob("/etc/ssl/certs/*.0", GLOB_NOSORT, NULL, &hashed);
    globfree(&hashed);
    return has_folder ? openssl.SSL_CTX_load_verify_locations(context, NULL, "/etc/ssl/certs")
                      : openssl.SSL_CTX_set_default_verify_paths(context);
}

static bool expect_host(SSL *ssl, const char *host)
{
    struct in6_addr unused;
    bool is_address =
        inet_pton(AF_INET, host, &unused) > 0 || inet_pton(AF_INET6, host, &unused) > 0;
    return openssl.SSL_set1_host(ssl, host) &&
           (is_address || openssl.SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME,
                                           TLSEXT_NAMETYPE_host_name, (void *)host));
}

static SSL *open_session(int socket, const char *host, const char *ca_file)
{
    SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_client_method());
    if (!context)
        return NULL;
    openssl.SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_ENABLE_PARTIAL_WRITE, NULL);
    SSL *ssl = trust(context, ca_file) ? openssl.SSL_new(context) : NULL;
    openssl.SSL_CTX_free(context); // the session keeps its own reference
    if (ssl && !(openssl.SSL_set_fd(ssl, socket) && expect_host(ssl, host)))
        openssl.SSL_free(TAKE(ssl));
    return ssl;
}

struct pyro_error *tls_create(int socket, const char *host, const char *ca_file, struct tls **out)
{
    if (!tls_is_available())
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "this process was forked while OpenSSL was busy, and cannot use it");
    INSIDE_FORK_GATE;
    AUTO_FREE struct tls *tls = malloc(sizeof *tls);
    if (!tls)
        return error_no_memory();
    openssl.ERR_clear_error();
    if (!(tls->ssl = open_session(socket, host, ca_file)))
        return failure("the certificates to trust could not be read");
    *out = TAKE(tls);
    return NULL;
}

void tls_destroy(struct tls *tls)
{
    if (!tls)
        return;
    INSIDE_FORK_GATE;
    openssl.SSL_free(tls->ssl);
    free(tls);
}

struct pyro_error *tls_shake_hands(struct tls *tls, short *events)
{
    INSIDE_FORK_GATE;
    openssl.ERR_clear_error();
    int outcome = openssl.SSL_get_error(tls->ssl, openssl.SSL_connect(tls->ssl));
    *events = outcome == SSL_ERROR_WANT_READ    ? POLLIN
              : outcome == SSL_ERROR_WANT_WRITE ? POLLOUT
                                                : 0;
    if (*events || outcome == SSL_ERROR_NONE)
        return NULL;
    long verdict = openssl.SSL_get_verify_result(tls->ssl);
    if (verdict != X509_V_OK)
        return error_new(PYRO_ERROR_UNAVAILABLE, "the server's certificate is not trusted: %s",
                         openssl.X509_verify_cert_error_string(verdict));
    return failure("the server hung up");
}

static ssize_t as_system_call(const struct tls *tls, int result)
{
    int outcome = openssl.SSL_get_error(tls->ssl, result);
    if (outcome == SSL_ERROR_NONE || outcome == SSL_ERROR_ZERO_RETURN)
        return MAX(result, 0);
    errno = outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_WANT_WRITE ? EAGAIN : ECONNRESET;
    return -1;
}

ssize_t tls_send(struct tls *tls, const void *data, size_t len)
{
    INSIDE_FORK_GATE;
    openssl.ERR_clear_error();
    return as_system_call(tls, openssl.SSL_write(tls->ssl, data, (int)MIN(len, INT32_MAX)));
}

ssize_t tls_receive(struct tls *tls, void *out, size_t len)
{
    INSIDE_FORK_GATE;
    openssl.ERR_clear_error();
    return as_system_call(tls, openssl.SSL_read(tls->ssl, out, (int)MIN(len, INT32_MAX)));
}
