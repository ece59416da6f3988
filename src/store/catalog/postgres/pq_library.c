#include "store/catalog/postgres/pq_library.h"

#include <dlfcn.h>
#include <pthread.h>

struct pq_functions pq;

static bool is_loaded;

static void load(void)
{
#ifdef PYRO_STATIC
#define LINK(name) pq.name = PQ##name;
    PQ_FUNCTIONS(LINK)
    is_loaded = true;
#else
    void *library = dlopen("libpq.so.5", RTLD_LAZY);
#define FIND(name) &&(pq.name = dlsym(library, "PQ" #name))
    is_loaded = library PQ_FUNCTIONS(FIND);
#endif
}

struct pyro_error *pq_library_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded
               ? NULL
               : error_new(PYRO_ERROR_UNSUPPORTED, "libpq.so.5 cannot be loaded; install libpq");
}
