// OpenSSL, loaded when it is first needed: most of our processes never speak TLS.
#pragma once

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include "base/error.h"

// clang-format off
#define OPENSSL_FUNCTIONS(X)                                                                       \
    X(OPENSSL_init_ssl) X(ERR_clear_error) X(ERR_get_error) X(ERR_reason_error_string)             \
    X(SSL_CTX_new) X(SSL_CTX_free) X(SSL_CTX_ctrl)                                                 \
    X(SSL_new) X(SSL_free) X(SSL_read) X(SSL_write) X(SSL_get_error)                               \
    /* For clients */                                                                              \
    X(TLS_client_method) X(SSL_CTX_set_verify) X(SSL_CTX_load_verify_locations)                    \
    X(SSL_CTX_set_default_verify_paths) X(SSL_set_fd) X(SSL_ctrl) X(SSL_set1_host) X(SSL_connect)  \
    X(SSL_get_verify_result) X(X509_verify_cert_error_string)                                      \
    /* For the server */                                                                           \
    X(TLS_server_method) X(SSL_CTX_set_options) X(SSL_CTX_set_cipher_list)                         \
    X(SSL_CTX_set_alpn_select_cb) X(SSL_select_next_proto) X(SSL_CTX_set_default_passwd_cb)        \
    X(SSL_CTX_set_default_passwd_cb_userdata) X(SSL_CTX_use_PrivateKey_file)                       \
    X(SSL_CTX_use_certificate_chain_file) X(SSL_CTX_check_private_key)                             \
    X(SSL_CTX_get0_certificate) X(X509_get0_notAfter) X(X509_cmp_current_time)                     \
    X(SSL_set_accept_state) X(SSL_set_bio) X(SSL_is_init_finished) X(SSL_shutdown)                 \
    X(BIO_meth_new) X(BIO_meth_free) X(BIO_meth_set_read) X(BIO_meth_set_write)                    \
    X(BIO_meth_set_ctrl) X(BIO_new) X(BIO_set_data) X(BIO_get_data) X(BIO_set_flags)               \
    X(BIO_clear_flags)                                                                             \
    /* For signing requests to S3 */                                                               \
    X(SHA256) X(HMAC) X(EVP_sha256)
// clang-format on

#define OPENSSL_MEMBER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
struct openssl_functions {
    OPENSSL_FUNCTIONS(OPENSSL_MEMBER)
};

/** Usable once openssl_library_load() has succeeded. */
extern struct openssl_functions openssl;

/** Loads and initialises OpenSSL, unless that is done. False if it cannot be. Threads: any. */
bool openssl_library_load(void);

/** Returns the cause of this thread's oldest failure in OpenSSL, or else `otherwise`. */
const char *openssl_reason(const char *otherwise);
