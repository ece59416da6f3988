// Measures the time that interrupts take from a thread that is 32 frames deep.
//
//     gaps SECONDS
//
// It reads the clock in a tight loop, and adds up the jumps. It prints the seconds that it ran,
// the seconds lost, and the CPU seconds that its parent, the profiler, used meanwhile.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// Below main are _start and two frames of libc; above descend are watch and the clock's two.
enum {
    DESCENTS = 32 - 7
};

// A longer jump is another task being run, which is not the cost of a sample.
enum {
    SHORTEST_GAP_NS = 300,
    LONGEST_GAP_NS = 200 * 1000
};

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

__attribute__((noinline)) static void watch(double seconds, int64_t *ran_ns, int64_t *lost_ns)
{
    for (int64_t last = now_ns(CLOCK_MONOTONIC); (double)*ran_ns < seconds * 1e9;) {
        int64_t gap = now_ns(CLOCK_MONOTONIC) - last;
        last += gap;
        *ran_ns += gap < LONGEST_GAP_NS ? gap : 0;
        *lost_ns += gap < LONGEST_GAP_NS && gap > SHORTEST_GAP_NS ? gap : 0;
    }
}

__attribute__((noinline)) static void descend(int depth, double seconds, int64_t *ran_ns,
                                              int64_t *lost_ns)
{
    char locals[128]; // about the size of an ordinary frame
    __asm__ volatile("" : : "r"(locals) : "memory");
    if (depth > 1)
        descend(depth - 1, seconds, ran_ns, lost_ns);
    else
        watch(seconds, ran_ns, lost_ns);
    __asm__ volatile("" : : "r"(locals) : "memory");
}

int main(int argc, char **argv)
{
    clockid_t profiler;
    if (argc != 2 || clock_getcpuclockid(getppid(), &profiler)) {
        fputs("usage: gaps SECONDS\n", stderr);
        return 2;
    }
    // Some time in the kernel and a first pass let the profiler load its tables and names, which it
    // does only once.
    for (int64_t start = now_ns(CLOCK_THREAD_CPUTIME_ID);
         now_ns(CLOCK_THREAD_CPUTIME_ID) - start < 200000000;)
        continue;
    const double passes[] = {2.5, strtod(argv[1], NULL)};
    for (size_t pass = 0; pass < 2; pass++) {
        int64_t ran_ns = 0, lost_ns = 0, profiler_ns = now_ns(profiler);
        descend(DESCENTS, passes[pass], &ran_ns, &lost_ns);
        profiler_ns = now_ns(profiler) - profiler_ns;
        if (pass)
            printf("%f %f %f\n", (double)ran_ns / 1e9, (double)lost_ns / 1e9,
                   (double)profiler_ns / 1e9);
    }
    return 0;
}
