// Prints the nanoseconds to set and undo a tag, and then a span, while the CPU is profiled.
#include <pyrometer.h>
#include <stdio.h>
#include <time.h>

enum {
    CALLS = 1000000,
    ROUNDS = 15
};

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double least_ns(bool is_span)
{
    static const uint8_t id[16] = {1, 2, 3};
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now_ns();
        for (int call = 0; call < CALLS; call++) {
            is_span ? pyro_span_push(id, id) : pyro_tag_push("endpoint", "/api/v2/orders/checkout");
            pyro_tag_pop();
        }
        double each = (now_ns() - start) / CALLS;
        least = each < least ? each : least;
    }
    return least;
}

int main(void)
{
    struct pyro_profiler *profiler;
    if (pyro_profiler_start(NULL, &profiler))
        return 1;
    printf("%f\n", least_ns(false));
    printf("%f\n", least_ns(true));
    return 0;
}
