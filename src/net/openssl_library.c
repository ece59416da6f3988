#include "net/openssl_library.h"

#include <dlfcn.h>
#include <pthread.h>

#include "net/fork_gate.h"

struct openssl_functions openssl;

static bool is_loaded;

static bool find_functions(void)
{
#ifdef PYRO_STATIC
#define LINK(name) openssl.name = name;
    OPENSSL_FUNCTIONS(LINK)
    return true;
#else
    void *library = dlopen("libssl.so.3", RTLD_LAZY);
#define FIND(name) &&(openssl.name = dlsym(library, #name))
    bool found = library OPENSSL_FUNCTIONS(FIND);
    dlerror();
    return found;
#endif
}

static void load(void)
{
    // Without the flag OpenSSL would take itself apart at exit(), perhaps before the last upload.
    is_loaded = find_functions() && openssl.OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
}

bool openssl_library_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (fork_gate_was_broken())
        return false;
    INSIDE_FORK_GATE;
    pthread_once(&once, load);
    return is_loaded;
}

const char *openssl_reason(const char *otherwise)
{
    return openssl.ERR_reason_error_string(openssl.ERR_get_error()) ?: otherwise;
}
