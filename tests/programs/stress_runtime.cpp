// Ticks inside the allocator, the C++ unwinder and the loader. See stress.h.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <mutex>
#include <stdexcept>
#include <string>

#include "stress.h"

static std::mutex mutex;
static unsigned char *passed_on; // to be freed by another thread
static long rounds_locked, rounds_counted;

NAMED void *storm(void *index)
{
    unsigned seed = (unsigned)(uintptr_t)index;
    FOR_CPU_MS(60 * scale)
    for (int i = 0; i < 200; i++) {
        size_t size = 1 + rand_r(&seed) % (i ? 2000 : 300000);
        auto *block = (unsigned char *)(i % 2 ? malloc(size) : calloc(1, size));
        CHECK(block && (i % 2 || !block[size - 1]));
        block[0] = 0x5a;
        block = (unsigned char *)realloc(block, 2 * size);
        ADD(rounds_counted, 1);
        std::lock_guard<std::mutex> guard(mutex);
        std::swap(block, passed_on);
        CHECK(!block || block[0] == 0x5a);
        free(block);
        if (++rounds_locked % 4096 == 0)
            usleep(500); // so that others wait, even on one core
    }
    return NULL;
}

static void malloc_storm()
{
    on_threads(4, storm);
    CHECK(rounds_locked == rounds_counted);
}

struct Counted {
    int &count;
    ~Counted()
    {
        count++;
    }
};

NAMED void throw_from(int depth, int &destroyed)
{
    Counted counted{destroyed};
    if (depth > 0)
        throw_from(depth - 1, destroyed);
    else if (depth == 0)
        throw std::runtime_error(std::string(100, 'x'));
}

NAMED void *catcher(void *)
{
    FOR_CPU_MS(60 * scale)
    {
        int destroyed = 0;
        try {
            throw_from(20, destroyed);
            CHECK(false);
        } catch (const std::runtime_error &error) {
            CHECK(destroyed == 21 && strlen(error.what()) == 100);
        }
    }
    return NULL;
}

static int count_module(dl_phdr_info *, size_t, void *count)
{
    ++*(int *)count;
    spin(200);
    return 0;
}

NAMED void *tracer(void *)
{
    void *frames[64];
    int depth = backtrace(frames, 64);
    FOR_CPU_MS(60 * scale)
    for (int i = 0; i < 50; i++) {
        int modules = 0;
        dl_iterate_phdr(count_module, &modules);
        CHECK(backtrace(frames, 64) == depth && modules > 3);
    }
    return NULL;
}

typedef long plugin_work(long);

/** Returns where the plugin was. */
NAMED void *use_plugin(const char *path, int ms)
{
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    auto *work = (plugin_work *)dlsym(plugin, "work");
    CHECK(work(100) == 100);
    FOR_CPU_MS(ms)
    work(50000);
    CHECK(!dlclose(plugin));
    return (void *)work;
}

NAMED void *churner(void *index)
{
    FOR_CPU_MS(60 * scale)
    use_plugin(arguments[(intptr_t)index % 2], 0);
    return NULL;
}

NAMED void *use_first()
{
    void *volatile place = use_plugin(arguments[0], 20);
    return place;
}

NAMED void *use_second()
{
    void *volatile place = use_plugin(arguments[1], 21);
    return place;
}

static void reused_address()
{
    int reuses = 0;
    for (int i = 0; i < 5 * scale || (!reuses && i < 100); i++)
        reuses += use_first() == use_second();
    CHECK(reuses);
}

int main(int, char **argv)
{
    static const scenario scenarios[] = {
        {"malloc_storm", malloc_storm},
        {"throws", [] { on_threads(3, catcher); }},
        {"backtraces", [] { on_threads(3, tracer); }},
        {"dlopen_churn", [] { on_threads(3, churner); }},
        {"reused_address", reused_address},
        {},
    };
    return run_scenario(scenarios, argv);
}
