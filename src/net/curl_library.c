#include "net/curl_library.h"

#include <dlfcn.h>

#include "base/clock.h"
#include "base/thread.h"

// The loader may be waiting for the thread that forks, so that thread cannot wait for ever.
#define FORK_PATIENCE_NS (2 * NS_PER_SEC)

#define OPEN_GATE PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

struct curl_functions curl;

static pthread_rwlock_t gate = OPEN_GATE; // users of libcurl read, and fork() writes
static __thread bool has_closed_gate;
static bool was_forked_inside;

static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER; // taken inside the gate
static bool is_loaded;

int curl_library_enter(void)
{
    return pthread_rwlock_rdlock(&gate);
}

void curl_library_leave(const int *unused)
{
    (void)unused;
    pthread_rwlock_unlock(&gate);
}

static void before_fork(void)
{
    INSIDE_PROFILER;
    struct timespec deadline = timespec_of_ns(clock_wall_ns() + FORK_PATIENCE_NS);
    has_closed_gate = !pthread_rwlock_timedwrlock(&gate, &deadline);
}

static void after_fork_in_parent(void)
{
    if (has_closed_gate)
        pthread_rwlock_unlock(&gate);
}

static void after_fork_in_child(void)
{
    after_fork_in_parent();
    was_forked_inside |= !has_closed_gate;
    gate = (pthread_rwlock_t)OPEN_GATE; // it still counts the parent's waiting threads
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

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
    if (was_forked_inside)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "this process was forked while libcurl was busy, and cannot use it");
    INSIDE_CURL;
    pthread_mutex_lock(&loading);
    struct pyro_error *error = is_loaded ? NULL : load();
    pthread_mutex_unlock(&loading);
    return error;
}
