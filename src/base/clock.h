// Clocks and durations, in nanoseconds.
#pragma once

#include <time.h>

#include "base/error.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SEC INT64_C(1000000000)
#define NS_PER_DAY (86400 * NS_PER_SEC)

/** Time since the Unix epoch. It can step. */
int64_t clock_wall_ns(void);

/** Time since boot, for intervals and deadlines. */
int64_t clock_monotonic_ns(void);

/** The same, but it goes on while the machine sleeps. */
int64_t clock_boot_ns(void);

/** The CPU time that the calling thread has used. */
int64_t clock_thread_ns(void);

/** Whether a time from a file counts from the Unix epoch, rather than from boot or from nothing. */
static inline bool is_wall_clock_time(int64_t ns)
{
    return ns >= INT64_C(946684800) * NS_PER_SEC; // 2000
}

static inline struct timespec timespec_of_ns(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_SEC, .tv_nsec = ns % NS_PER_SEC};
}

/** Reads a duration as Go spells it ("10s", "1h30m", "1.5ms", "0"), with "d" for days too. */
struct pyro_error *duration_parse(const char *text, int64_t *ns);
