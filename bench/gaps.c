// gaps SECONDS prints the seconds that it ran, the seconds that interrupts took, and the CPU
// seconds that its parent, the profiler, used meanwhile.
#include "gaps.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    clockid_t profiler;
    if (argc != 2 || clock_getcpuclockid(getppid(), &profiler)) {
        fputs("usage: gaps SECONDS\n", stderr);
        return 2;
    }
    // Some time in the kernel and a first pass let the profiler load its tables and names, which it
    // does only once.
    while (now_ns(CLOCK_THREAD_CPUTIME_ID) < 200000000)
        continue;
    const double passes[] = {2.5, strtod(argv[1], NULL)};
    for (size_t pass = 0; pass < 2; pass++) {
        struct gaps gaps = {0};
        int64_t profiler_ns = now_ns(profiler);
        descend(DESCENTS, passes[pass], &gaps);
        profiler_ns = now_ns(profiler) - profiler_ns;
        if (pass)
            printf("%f %f %f\n", (double)gaps.ran_ns / 1e9, (double)gaps.lost_ns / 1e9,
                   (double)profiler_ns / 1e9);
    }
    return 0;
}
