#include "net/tls_identity.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

#define MAX_PEM_BYTES (1 << 20)

// For TLS 1.2: those that HTTP/2 allows. All of TLS 1.3's are good.
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"

// Tells one version of a file from another, whether it was rewritten, replaced or linked anew.
struct stamp {
    uint64_t device, inode, size, changed_s, changed_ns;
};

struct tls_identity {
    struct tls_files files;
    const struct log *log;
    struct stamp stamps[2]; // at the last attempt to read them
    SSL_CTX *context;
};

DEFINE_RELEASE(context_release, SSL_CTX, openssl.SSL_CTX_free)

static int choose_protocol(SSL *ssl, const unsigned char **out, unsigned char *out_len,
                           const unsigned char *offered, unsigned offered_len, void *context)
{
    (void)ssl, (void)context;
    static const unsigned char ours[] = "\2h2\10http/1.1";
    int outcome = openssl.SSL_select_next_proto((unsigned char **)out, out_len, ours,
                                                sizeof ours - 1, offered, offered_len);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

// Or OpenSSL would ask on the terminal.
static int refuse_password(char *out, int room, int is_writing, void *was_asked)
{
    (void)out, (void)room, (void)is_writing;
    if (was_asked)
        *(bool *)was_asked = true;
    return -1;
}

static bool configure(SSL_CTX *context)
{
    openssl.SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
    // Clients resume by tickets, which cost us no memory.
    openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    openssl.SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    openssl.SSL_CTX_set_default_passwd_cb(context, refuse_password);
    return openssl.SSL_CTX_ctrl(context, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL) &&
           openssl.SSL_CTX_set_cipher_list(context, CIPHERS);
}

// OpenSSL's own words for a file that is missing or of another kind help nobody.
static struct pyro_error *check_pem(const char *path, const char *label)
{
    AUTO(buf_deinit) struct buf text = {0};
    TRY(file_read(path, MAX_PEM_BYTES, &text));
    bool found = text.len && memmem(text.data, text.len, label, strlen(label));
    if (text.len)
        explicit_bzero(text.data, text.len);
    if (!found)
        return error_new(PYRO_ERROR_INVALID, "%s is not a PEM file with a line that ends in \"%s\"",
                         path, label);
    return NULL;
}

static struct pyro_error *use_key(SSL_CTX *context, const char *path)
{
    TRY(check_pem(path, "PRIVATE KEY-----"));
    bool wants_password = false;
    openssl.SSL_CTX_set_default_passwd_cb_userdata(context, &wants_password);
    bool is_used = openssl.SSL_CTX_use_PrivateKey_file(context, path, SSL_FILETYPE_PEM);
    openssl.SSL_CTX_set_default_passwd_cb_userdata(context, NULL);
    if (is_used)
        return NULL;
    if (wants_password)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "%s is encrypted; remove its password with \"openssl pkey\"", path);
    return error_new(PYRO_ERROR_INVALID, "%s is not usable: %s", path, openssl_reason("damaged"));
}

static struct pyro_error *use_certificate(SSL_CTX *context, const char *path)
{
    TRY(check_pem(path, "CERTIFICATE-----"));
    if (!openssl.SSL_CTX_use_certificate_chain_file(context, path))
        return error_new(PYRO_ERROR_INVALID, "%s is not usable: %s", path,
                         openssl_reason("damaged"));
    return NULL;
}

static struct pyro_error *load(struct tls_identity *identity)
{
    struct tls_files files = identity->files;
    openssl.ERR_clear_error();
    AUTO(context_release) SSL_CTX *context = openssl.SSL_CTX_new(openssl.TLS_server_method());
    if (!context || !configure(context))
        return error_new(PYRO_ERROR_OTHER, "starting TLS: %s", openssl_reason("out of memory"));
    // In this order, a mismatch fails neither step, and so is told from a damaged file.
    TRY(error_wrap(use_key(context, files.key), "the TLS key"));
    TRY(error_wrap(use_certificate(context, files.certificate), "the TLS certificate"));
    if (!openssl.SSL_CTX_check_private_key(context))
        return error_new(PYRO_ERROR_INVALID,
                         "the TLS key in %s does not belong to the first certificate in %s",
                         files.key, files.certificate);
    const X509 *certificate = openssl.SSL_CTX_get0_certificate(context);
    if (openssl.X509_cmp_current_time(openssl.X509_get0_notAfter(certificate)) < 0)
        log_warn(identity->log, "the TLS certificate in %s has expired", files.certificate);
    openssl.SSL_CTX_free(identity->context); // connections keep their own references
    identity->context = TAKE(context);
    return NULL;
}

static struct stamp stamp_of(const char *path)
{
    struct stat file;
    if (stat(path, &file))
        return (struct stamp){0};
    return (struct stamp){file.st_dev, file.st_ino, (uint64_t)file.st_size,
                          (uint64_t)file.st_ctim.tv_sec, (uint64_t)file.st_ctim.tv_nsec};
}

// Returns whether they differ from the last.
static bool update_stamps(struct tls_identity *identity)
{
    struct stamp now[] = {stamp_of(identity->files.certificate), stamp_of(identity->files.key)};
    bool differ = memcmp(now, identity->stamps, sizeof now) != 0;
    memcpy(identity->stamps, now, sizeof now);
    return differ;
}

struct pyro_error *tls_identity_create(struct tls_files files, const struct log *log,
                                       struct tls_identity **out)
{
    AUTO_FREE struct tls_identity *identity = calloc(1, sizeof *identity);
    if (!identity)
        return error_no_memory();
    identity->files = files;
    identity->log = log;
    update_stamps(identity);
    TRY(load(identity));
    *out = TAKE(identity);
    return NULL;
}

void tls_identity_destroy(struct tls_identity *identity)
{
    if (identity)
        openssl.SSL_CTX_free(identity->context);
    free(identity);
}

SSL_CTX *tls_identity_context(struct tls_identity *identity)
{
    if (update_stamps(identity) &&
        !log_failure(identity->log, LOG_LEVEL_WARN,
                     error_advise(load(identity), "the previous certificate stays in use")))
        log_info(identity->log, "now using the new TLS certificate in %s",
                 identity->files.certificate);
    return identity->context;
}
