#include "net/tls_server.h"

#include "base/reader.h"
#include "net/tls_identity.h"

struct tls_server {
    struct tls_identity *identity;
    BIO_METHOD *transport; // OpenSSL's memory BIOs would keep their largest buffer for good
};

struct tls_link {
    SSL *ssl;
    struct reader input;
    struct buf *wire;
    bool is_broken;
};

DEFINE_RELEASE(tls_server_release, struct tls_server, tls_server_destroy)

static int read_input(BIO *bio, char *out, int room)
{
    struct tls_link *link = openssl.BIO_get_data(bio);
    size_t len = MIN((size_t)room, reader_left(&link->input));
    openssl.BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    if (len && read_into(&link->input, out, len))
        return (int)len;
    openssl.BIO_set_flags(bio, BIO_FLAGS_READ | BIO_FLAGS_SHOULD_RETRY);
    return -1;
}

static int write_wire(BIO *bio, const char *data, int len)
{
    struct tls_link *link = openssl.BIO_get_data(bio);
    openssl.BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
    buf_append(link->wire, data, (size_t)len);
    return link->wire->failed ? -1 : len;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

struct pyro_error *tls_server_create(struct tls_files files, const struct log *log,
                                     struct tls_server **out)
{
    if (!files.certificate || !files.key)
        return error_new(PYRO_ERROR_INVALID,
                         "TLS needs both --tls-certificate-file and --tls-key-file");
    if (!openssl_library_load())
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "TLS needs libssl.so.3, which cannot be loaded; install OpenSSL 3");
    AUTO(tls_server_release) struct tls_server *server = calloc(1, sizeof *server);
    if (!server || !(server->transport = openssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "buffers")))
        return error_no_memory();
    openssl.BIO_meth_set_read(server->transport, read_input);
    openssl.BIO_meth_set_write(server->transport, write_wire);
    openssl.BIO_meth_set_ctrl(server->transport, control);
    TRY(tls_identity_create(files, log, &server->identity));
    *out = TAKE(server);
    return NULL;
}

void tls_server_destroy(struct tls_server *server)
{
    if (!server)
        return;
    tls_identity_destroy(server->identity);
    openssl.BIO_meth_free(server->transport);
    free(server);
}

struct tls_link *tls_link_create(struct tls_server *server, struct buf *wire)
{
    struct tls_link *link = calloc(1, sizeof *link);
    if (!link)
        return NULL;
    link->wire = wire;
    link->ssl = openssl.SSL_new(tls_identity_context(server->identity));
    BIO *bio = link->ssl ? openssl.BIO_new(server->transport) : NULL;
    if (!bio) {
        tls_link_destroy(link);
        return NULL;
    }
    openssl.BIO_set_data(bio, link);
    openssl.SSL_set_bio(link->ssl, bio, bio);
    openssl.SSL_set_accept_state(link->ssl);
    return link;
}

void tls_link_destroy(struct tls_link *link)
{
    if (link)
        openssl.SSL_free(link->ssl);
    free(link);
}

bool tls_link_decrypt(struct tls_link *link, const void *data, size_t len, struct buf *plain)
{
    link->input = reader_of(data, len);
    int outcome = SSL_ERROR_SSL;
    for (uint8_t *room; (room = buf_reserve(plain, SSL3_RT_MAX_PLAIN_LENGTH));) {
        openssl.ERR_clear_error();
        int got = openssl.SSL_read(link->ssl, room, SSL3_RT_MAX_PLAIN_LENGTH);
        if (got <= 0) {
            outcome = openssl.SSL_get_error(link->ssl, got);
            break;
        }
        plain->len += (size_t)got;
    }
    link->input = (struct reader){0};
    link->is_broken |= outcome != SSL_ERROR_WANT_READ && outcome != SSL_ERROR_ZERO_RETURN;
    return outcome == SSL_ERROR_WANT_READ;
}

bool tls_link_encrypt(struct tls_link *link, const void *data, size_t len)
{
    openssl.ERR_clear_error();
    return !link->is_broken && openssl.SSL_write(link->ssl, data, (int)len) == (int)len;
}

void tls_link_close(struct tls_link *link)
{
    if (!link->is_broken && openssl.SSL_is_init_finished(link->ssl))
        openssl.SSL_shutdown(link->ssl);
}
