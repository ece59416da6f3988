// Prints the process's CPU time per operation, in ns, of its best round.
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "../tests/programs/scenario.h"

enum {
    ROUNDS = 6,
    OPERATIONS = 300000,
    LIVE_BLOCKS = 1024,
};

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

static void measure(void (*round)(void))
{
    // glibc skips its atomic instructions until a process has a second thread.
    pthread_t thread;
    CHECK(getenv("ONE_THREAD") || pthread_create(&thread, NULL, rest, NULL) == 0);
    double best = 1e18;
    for (int i = 0; i < ROUNDS; i++) {
        double start = cpu_ns();
        round();
        double took = cpu_ns() - start;
        best = took < best ? took : best;
    }
    printf("%f\n", best / OPERATIONS);
}

// Replaces the oldest block with one of 16 to 527 bytes.
static void malloc_round(void)
{
    static void *blocks[LIVE_BLOCKS];
    static uint32_t random = 1;
    for (int i = 0; i < OPERATIONS; i++) {
        random = random * 1664525 + 1013904223;
        free(blocks[i % LIVE_BLOCKS]);
        blocks[i % LIVE_BLOCKS] = malloc(16 + (random >> 23));
    }
}

static void mutex_round(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < OPERATIONS; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static void rwlock_round(void)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    for (int i = 0; i < OPERATIONS; i++) {
        pthread_rwlock_rdlock(&lock);
        pthread_rwlock_unlock(&lock);
    }
}

FRAME static void descend(int frames)
{
    if (frames > 0)
        descend(frames - 1);
    else
        measure(malloc_round);
}

// A sample costs more the deeper its stack is.
static void measure_malloc(void)
{
    const char *frames = getenv("EXTRA_FRAMES");
    descend(frames ? atoi(frames) : 0);
}

static void measure_mutex(void)
{
    measure(mutex_round);
}

static void measure_rwlock(void)
{
    measure(rwlock_round);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"heap", measure_malloc}, {"mutex", measure_mutex}, {"rwlock", measure_rwlock}, {0}};
    CHECK(argc == 2);
    return run_scenario(scenarios, strcmp(argv[1], "heap") == 0 ? PYRO_HEAP : PYRO_LOCK, argv);
}
