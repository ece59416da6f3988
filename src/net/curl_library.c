#include "net/curl_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "net/fork_gate.h"

struct curl_functions curl;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER; // taken inside the gate
static bool is_loaded;

#ifdef PYRO_STATIC
#include <openssl/crypto.h>

static struct pyro_error *find_functions(void)
{
#define LINK(name) curl.name = curl_##name;
    CURL_FUNCTIONS(LINK)
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    return NULL;
}
#else
// Or OpenSSL would take itself apart at exit(), perhaps before the last upload.
static void keep_openssl_at_exit(void *library)
{
    enum {
        INIT_NO_ATEXIT = 0x80000
    };
    int (*init_crypto)(uint64_t, const void *) = dlsym(library, "OPENSSL_init_crypto");
    if (init_crypto)
        init_crypto(INIT_NO_ATEXIT, NULL);
}

static struct pyro_error *find_functions(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY) ?: dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
    if (!library)
        return error_new(PYRO_ERROR_UNSUPPORTED, "libcurl.so.4 cannot be loaded; install libcurl");
#define FIND(name)                                                                                 \
    if (!(curl.name = dlsym(library, "curl_" #name)))                                              \
        return error_new(PYRO_ERROR_UNSUPPORTED, "libcurl is too old; install 7.66 or later");
    CURL_FUNCTIONS(FIND)
    keep_openssl_at_exit(library);
    return NULL;
}
#endif

static struct pyro_error *load(void)
{
    TRY(find_functions());
    CURLcode failure = curl.global_init(CURL_GLOBAL_DEFAULT);
    if (failure)
        return error_new(PYRO_ERROR_OTHER, "starting libcurl: %s", curl.easy_strerror(failure));
    is_loaded = true;
    return NULL;
}

struct pyro_error *curl_library_load(void)
{
    if (fork_gate_was_broken())
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "this process was forked while libcurl was busy, and cannot use it");
    INSIDE_FORK_GATE;
    pthread_mutex_lock(&loading);
    struct pyro_error *error = is_loaded ? NULL : load();
    pthread_mutex_unlock(&loading);
    return error;
}

// A static binary meets distributions that keep their certificates in other places than ours.
static void find_certificates(CURL *easy)
{
    const char *named = getenv("SSL_CERT_FILE");
    const char *bundles[] = {named, "/etc/ssl/certs/ca-certificates.crt",
                             "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                             "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < ARRAY_LEN(bundles); i++) {
        if (bundles[i] && !access(bundles[i], R_OK)) {
            curl.easy_setopt(easy, CURLOPT_CAINFO, bundles[i]);
            return;
        }
    }
}

void curl_trust(CURL *easy, const char *ca_file)
{
    if (ca_file) {
        curl.easy_setopt(easy, CURLOPT_CAINFO, ca_file);
        curl.easy_setopt(easy, CURLOPT_CAPATH, NULL);
    } else {
        find_certificates(easy);
    }
}
