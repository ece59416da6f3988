// Allocates known amounts. A block of BIG bytes is all but sure to be sampled, and to stand for
// itself alone. No block is written to, so they cost little memory.
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#pragma weak pyro_record_alloc
#pragma weak pyro_record_free
#pragma weak pyro_profiler_destroy
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void *rallocx(void *pointer, size_t size, int flags);
__attribute__((weak)) void dallocx(void *pointer, int flags);
__attribute__((weak)) void sdallocx(void *pointer, size_t size, int flags);

#define KIB ((size_t)1 << 10)
#define BIG ((size_t)16 << 20)

static void *volatile sink;
static volatile size_t impossible = (size_t)1 << 62;

#define ALLOCATOR(name, call)                                                                      \
    FRAME static void *name(void)                                                                  \
    {                                                                                              \
        void *block = NULL;                                                                        \
        call;                                                                                      \
        CHECK(block);                                                                              \
        return sink = block;                                                                       \
    }

#define CHURNER(name)                                                                              \
    FRAME static void name(size_t size, size_t count)                                              \
    {                                                                                              \
        while (count--)                                                                            \
            free(sink = malloc(size));                                                             \
    }

CHURNER(small_blocks)
CHURNER(large_blocks)
CHURNER(short_beat)
CHURNER(long_beat)

// Each pattern's samples fit in the ring, so none is lost however late they are read.
static void small(void)
{
    small_blocks(1000, 3700000);
}

static void large(void)
{
    large_blocks(700 * KIB, 6000);
}

// The two beats add up to the default interval, so a fixed stride would only ever hit one of them.
static void periodic(void)
{
    for (int i = 0; i < 9500; i++) {
        short_beat(240 * KIB, 1);
        long_beat(272 * KIB, 1);
    }
}

static void *(*volatile malloc_in_data)(size_t) = malloc;

ALLOCATOR(by_malloc, block = malloc(BIG))
ALLOCATOR(by_pointer, block = malloc_in_data(BIG))
ALLOCATOR(by_calloc, block = calloc(BIG / 8, 8))
ALLOCATOR(by_realloc, block = realloc(malloc(0), BIG))
ALLOCATOR(by_reallocarray, block = reallocarray(NULL, BIG / 8, 8))
ALLOCATOR(by_aligned_alloc, block = aligned_alloc(256, BIG))
ALLOCATOR(by_memalign, block = memalign(256, BIG))
ALLOCATOR(by_posix_memalign, CHECK(posix_memalign(&block, 256, BIG) == 0))
ALLOCATOR(by_valloc, block = valloc(BIG))

// Each makes two blocks, of which one stays.
static void families(void)
{
    void *(*const ways[])(void) = {by_malloc,   by_pointer,        by_calloc,
                                   by_realloc,  by_reallocarray,   by_aligned_alloc,
                                   by_memalign, by_posix_memalign, by_valloc};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        void *first = ways[i]();
        ways[i]();
        errno = EDOM;
        free(first);
        CHECK(errno == EDOM);
    }
}

ALLOCATOR(by_mallocx, block = mallocx(BIG, 0))
ALLOCATOR(by_rallocx, block = rallocx(by_mallocx(), 2 * BIG, 0))

static void jemalloc_api(void)
{
    by_rallocx();
    void *one = by_mallocx(), *other = by_mallocx();
    dallocx(one, 0);
    sdallocx(other, BIG, 0);
}

static void lacks_optional_names(void)
{
    CHECK(!mallocx && !dlsym(RTLD_DEFAULT, "_Znwm"));
    by_malloc();
}

ALLOCATOR(then_grown, block = malloc(BIG))
ALLOCATOR(grows, block = realloc(then_grown(), 2 * BIG))
ALLOCATOR(then_not_grown, block = malloc(BIG))
ALLOCATOR(then_freed_elsewhere, block = malloc(BIG))

static void *free_block(void *block)
{
    free(block);
    return NULL;
}

static void lifetimes(void)
{
    grows();
    sink = then_not_grown();
    CHECK(!realloc(sink, impossible) && errno == ENOMEM);
    CHECK(!reallocarray(sink, impossible, 4) && errno == ENOMEM);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, free_block, then_freed_elsewhere()) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

enum {
    THREADS = 4,
    BLOCKS = 1800
};

FRAME static void *keep_a_quarter(void *unused)
{
    static __thread void *blocks[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(4000);
    for (int i = 0; i < BLOCKS; i++)
        if (i % 4)
            free(blocks[i]);
    return unused;
}

static void in_use(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, keep_a_quarter, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

FRAME static void *allocate_once(void *unused)
{
    free(sink = malloc(256 * KIB));
    return unused;
}

static void brief_threads(void)
{
    for (int i = 0; i < 2000; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, allocate_once, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
}

// Run with a huge interval, whose budget must not outlast the arrival of a finer profiler.
static void finer_profiler(void)
{
    small_blocks(1000, 10);
    struct pyro_profiler *finer = start_profiler(PYRO_HEAP, 4 * KIB);
    large_blocks(1000, 30000);
    pyro_profiler_destroy(finer);
}

FRAME static void carve(char *arena, size_t index)
{
    pyro_record_alloc(arena + index * BIG, BIG);
}

ALLOCATOR(make_arena, block = malloc(4 * BIG))

// The first block of an arena has the arena's own address.
static void custom(void)
{
    char *kept = make_arena(), *dropped = make_arena();
    carve(kept, 0);
    carve(kept, 1);
    carve(dropped, 0);
    pyro_record_free(kept);
    free(dropped);
}

// Later modules may be hooked a little after they load, so this goes on until one is.
static int stop_at_once(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size, (void)context;
    return 1;
}

static void plugin(void)
{
    void *module = dlopen(getenv("PLUGIN"), RTLD_LAZY);
    CHECK(module);
    int (*is_hooked)(void) = (int (*)(void))dlsym(module, "plugin_is_hooked");
    for (int tries = 0; !is_hooked(); tries++) {
        CHECK(tries < 30000);
        usleep(1000);
    }
    // That was one slot. The pass goes on to libstdc++, and holds the lock that this call takes.
    dl_iterate_phdr(stop_at_once, NULL);
    ((void (*)(size_t))dlsym(module, "plugin_allocates"))(BIG);
}

static void *load_and_unload(void *unused)
{
    for (int i = 0; i < 1500; i++) {
        void *module = dlopen(getenv("PLUGIN"), i % 2 ? RTLD_LAZY : RTLD_NOW);
        CHECK(module);
        ((void (*)(size_t))dlsym(module, "plugin_churns"))(100);
        CHECK(dlclose(module) == 0);
    }
    return unused;
}

static void plugin_storm(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, load_and_unload, NULL) == 0);
    while (pthread_tryjoin_np(thread, NULL) != 0) {
        struct pyro_profiler *another = start_profiler(PYRO_HEAP, 0); // each start patches
        if (another)
            pyro_profiler_destroy(another);
        else
            usleep(1000);
    }
    CHECK(!dlopen(getenv("PLUGIN"), RTLD_LAZY | RTLD_NOLOAD));
    by_malloc();
}

static void child_frees(void)
{
    void *block = by_malloc();
    pid_t child = fork();
    if (child == 0) {
        free(block);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void print_maps(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
    fclose(maps);
    by_malloc();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"small", small},
        {"large", large},
        {"periodic", periodic},
        {"families", families},
        {"jemalloc_api", jemalloc_api},
        {"lacks_optional_names", lacks_optional_names},
        {"lifetimes", lifetimes},
        {"in_use", in_use},
        {"brief_threads", brief_threads},
        {"finer_profiler", finer_profiler},
        {"custom", custom},
        {"plugin", plugin},
        {"plugin_storm", plugin_storm},
        {"child_frees", child_frees},
        {"print_maps", print_maps},
        {0},
    };
    CHECK(argc == 2);
    sink = (void *)calloc; // gives a non-PIE build a canonical PLT entry
    return run_scenario(scenarios, PYRO_HEAP, argv);
}
