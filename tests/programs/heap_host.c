// Knows nothing of the profiler: it loads heap.c, built as a library, after it has started. Once
// that is closed, the hooks must still be there to call.
#include <dlfcn.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    void *module = dlopen(getenv("PLUGIN"), RTLD_NOW);
    int (*run)(int, char **) = module ? (int (*)(int, char **))dlsym(module, "main") : NULL;
    if (!run || run(argc, argv) != 0 || dlclose(module) != 0)
        return 1;
    void *volatile block = malloc(1);
    free(block);
    return 0;
}
