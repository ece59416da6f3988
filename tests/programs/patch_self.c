// Built with src/inproc/patch.c alone, for any libc and architecture. Hooks one function, reaches
// it in every way, and prints how many of the calls the hook saw.
#include <dlfcn.h>
#include <stdio.h>

#include "inproc/patch.h"

static int seen;

HOOK(long, labs, (long number))
{
    seen++;
    return REAL(labs)(number);
}

static const struct hook hooks[] = {HOOK_ENTRY(labs), {0}};

static long own_function(long number)
{
    return -number;
}

static long (*volatile in_data)(long) = labs, (*volatile reassigned)(long) = labs;
static long (*const volatile in_relro)(long) = labs;

static void report(const char *way, long result)
{
    printf("%s %d\n", way, result == 7 ? seen : -1);
    seen = 0;
}

static long call_plugin(const char *path, int flags)
{
    void *module = dlopen(path, flags);
    if (!module)
        return 0;
    patch_refresh(patch_wait_for_loader);
    long result = ((long (*)(long))dlsym(module, "call_labs"))(-7);
    dlclose(module);
    return result;
}

int main(int argc, char **argv)
{
    reassigned = own_function;
    patch_install(hooks);
    patch_install(hooks);
    long (*volatile taken)(long) = labs;
    report("call", labs(-7));
    report("address", taken(-7));
    report("data", in_data(-7));
    report("relro", in_relro(-7));
    report("reassigned", reassigned(-7));
    report("lazy_plugin", argc == 2 ? call_plugin(argv[1], RTLD_LAZY) : 0);
    report("bound_plugin", argc == 2 ? call_plugin(argv[1], RTLD_NOW) : 0);
    return 0;
}
