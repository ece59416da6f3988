// For programs that run one scenario, either under a profiler of their own or under somebody
// else's. With PROFILE_TO set, they must be able to find libpyrometer.
#pragma once

#include <dlfcn.h>
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma weak pyro_profiler_start
#pragma weak pyro_profiler_finish
#pragma weak pyro_error_message

/** Keeps a function as a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                        \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline void check_ok(struct pyro_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", pyro_error_message(error));
        exit(1);
    }
}

/** Returns NULL unless PROFILE_TO is set. An interval of 0 is the default. */
static inline struct pyro_profiler *start_profiler(uint32_t kind, uint64_t interval)
{
    struct pyro_profiler_opts opts;
    memset(&opts, 0, sizeof opts);
    opts.size = sizeof opts;
    opts.kinds = kind;
    opts.flags = getenv("NO_HOOKS") ? PYRO_PROFILER_NO_HOOKS : 0;
    *(kind == PYRO_HEAP ? &opts.heap_interval_bytes : &opts.lock_interval_ns) = interval;
    struct pyro_profiler *profiler = NULL;
    if (getenv("PROFILE_TO"))
        check_ok(pyro_profiler_start(&opts, &profiler));
    return profiler;
}

/** Runs the scenario that argv[1] names. INTERVAL may give the sampling interval. */
static inline int run_scenario(const struct scenario *scenarios, uint32_t kind, char **argv)
{
    while (scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
        scenarios++;
    CHECK(scenarios->name);
    const char *interval = getenv("INTERVAL");
    struct pyro_profiler *profiler = start_profiler(kind, interval ? atoll(interval) : 0);
    scenarios->run();
    if (profiler)
        check_ok(pyro_profiler_finish(profiler, getenv("PROFILE_TO")));
    return 0;
}
