// Measures the time that interrupts take from a thread that is 32 frames deep. It reads the clock
// in a tight loop, and adds up the jumps.
#pragma once

#include <stdint.h>
#include <time.h>

// Below main are _start and two frames of libc; above descend are watch and the clock's two.
enum {
    DESCENTS = 32 - 7
};

// A longer jump is another task being run, which is not the cost of a sample.
enum {
    SHORTEST_GAP_NS = 300,
    LONGEST_GAP_NS = 200 * 1000
};

struct gaps {
    int64_t ran_ns, lost_ns;
};

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

__attribute__((noinline)) static void watch(double seconds, struct gaps *gaps)
{
    for (int64_t last = now_ns(CLOCK_MONOTONIC); (double)gaps->ran_ns < seconds * 1e9;) {
        int64_t gap = now_ns(CLOCK_MONOTONIC) - last;
        last += gap;
        gaps->ran_ns += gap < LONGEST_GAP_NS ? gap : 0;
        gaps->lost_ns += gap < LONGEST_GAP_NS && gap > SHORTEST_GAP_NS ? gap : 0;
    }
}

__attribute__((noinline)) static void descend(int depth, double seconds, struct gaps *gaps)
{
    char locals[128]; // about the size of an ordinary frame
    __asm__ volatile("" : : "r"(locals) : "memory");
    if (depth > 1)
        descend(depth - 1, seconds, gaps);
    else
        watch(seconds, gaps);
    __asm__ volatile("" : : "r"(locals) : "memory");
}
