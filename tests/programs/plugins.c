// Runs two libraries in turn at one address. With -DPLUGIN=name it is such a library itself.
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

#ifdef PLUGIN
void PLUGIN(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}
#else
static void run(void *library, const char *name)
{
    ((void (*)(void))dlsym(library, name))();
}

static void wait_for_line(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

int main(void)
{
    wait_for_line();
    void *library = dlopen("./first.so", RTLD_NOW);
    run(library, "first");
    dlclose(library);
    library = dlopen("./other.so", RTLD_NOW);
    wait_for_line();
    run(library, "other");
}
#endif
