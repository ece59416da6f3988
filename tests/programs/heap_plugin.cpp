// A library for heap.c to load while it is profiled.
#include "scenario.h"

static char *volatile sink;

extern "C" {

// A hooked slot holds something of ours, whether an export or not.
int plugin_is_hooked()
{
    Dl_info info;
    void *(*volatile function)(size_t) = malloc;
    return dladdr((void *)function, &info) && strstr(info.dli_fname, "pyrometer");
}

FRAME void plugin_allocates(size_t size)
{
    char *first = sink = new char[size];
    sink = new char[size];
    delete[] first;
}

void plugin_churns(size_t size)
{
    free(sink = (char *)calloc(1, size));
}
}
