// What the stress programs share. Each is run as `PROGRAM SCENARIO SCALE [ARGUMENT...]`, checks its
// own results, and prints "ok". Built with LINKED it profiles itself, into the files that
// STRESS_OUTPUT names; otherwise it knows nothing of the profiler.
#pragma once

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NAMED __attribute__((noinline, unused)) static
#define SHARED __attribute__((unused)) static
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define ADD(variable, n) __atomic_add_fetch(&(variable), n, __ATOMIC_SEQ_CST)

#define CHECK(claim)                                                                               \
    do {                                                                                           \
        if (!(claim)) {                                                                            \
            fprintf(stderr, "%s:%d: not %s (errno %d)\n", __FILE__, __LINE__, #claim, errno);      \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

/** Repeats for this much of the thread's CPU time, which is so many ticks however busy the host. */
#define FOR_CPU_MS(ms) for (int64_t end_ = cpu_us() + (int64_t)(ms)*1000; cpu_us() < end_;)

static int scale; // 1 in the short forms
static char **arguments;

SHARED int64_t cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

NAMED void spin(int rounds)
{
    for (int i = 0; i < rounds; i++)
        __asm__ volatile("");
}

NAMED void burn(int ms)
{
    FOR_CPU_MS(ms)
    spin(50000);
}

/** Defines a function that burns CPU time under a name of its own. */
#define BURNER(name)                                                                               \
    NAMED void name(int ms)                                                                        \
    {                                                                                              \
        burn(ms);                                                                                  \
        __asm__ volatile("" : : "r"(#name));                                                       \
    }

SHARED pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, run, argument));
    return thread;
}

SHARED void *join(pthread_t thread)
{
    void *result;
    CHECK(!pthread_join(thread, &result));
    return result;
}

SHARED void on_threads(int count, void *(*run)(void *))
{
    pthread_t threads[16];
    for (intptr_t i = 0; i < count; i++)
        threads[i] = start_thread(run, (void *)i);
    for (int i = 0; i < count; i++)
        join(threads[i]);
}

SHARED void expect_exit(pid_t child, int code)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == code);
}

SHARED int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    CHECK(folder);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

/** A file that this kernel lacks has none. */
SHARED int count_lines(const char *path, const char *part)
{
    FILE *file = fopen(path, "re");
    int count = 0;
    for (char line[1024]; file && fgets(line, sizeof line, file);)
        count += strstr(line, part) != NULL;
    if (file)
        fclose(file);
    return count;
}

#ifdef LINKED
#include <pyrometer.h>

static struct pyro_profiler *profiler;

SHARED void must(struct pyro_error *error)
{
    if (error)
        fprintf(stderr, "%s\n", pyro_error_message(error));
    CHECK(!error);
}

SHARED struct pyro_profiler *new_profiler(void)
{
    struct pyro_profiler_opts opts;
    memset(&opts, 0, sizeof opts);
    opts.size = sizeof opts;
    opts.kinds = PYRO_CPU | PYRO_HEAP | PYRO_LOCK;
    opts.flags = getenv("STRESS_TIMERS") ? PYRO_PROFILER_NO_PERF_EVENTS : 0;
    opts.hz = 1000;
    struct pyro_profiler *made;
    must(pyro_profiler_start(&opts, &made));
    return made;
}
#endif

SHARED void start_profiling(void)
{
#ifdef LINKED
    profiler = new_profiler();
#endif
}

SHARED void finish(void)
{
#ifdef LINKED
    must(pyro_profiler_finish(profiler, getenv("STRESS_OUTPUT")));
#endif
    puts("ok");
}

struct scenario {
    const char *name;
    void (*run)(void);
    void (*before_start)(void);
};

SHARED int run_scenario(const struct scenario *scenario, char **argv)
{
    while (strcmp(scenario->name, argv[1]) != 0)
        CHECK((++scenario)->name);
    scale = atoi(argv[2]);
    arguments = argv + 3;
    if (scenario->before_start)
        scenario->before_start();
    start_profiling();
    scenario->run();
    finish();
    return 0;
}
