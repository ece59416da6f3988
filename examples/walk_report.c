// Takes a report while the profiler runs, edits it, and prints its heaviest stack.
//
//     cc -O2 -g walk_report.c $(pkg-config --cflags --libs pyrometer) && ./a.out
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CPU_NS = 1 // the column after "samples"; pyro_profile_describe() lists them
};

static void check(struct pyro_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pyro_error_message(error));
    pyro_error_destroy(error);
    exit(1);
}

static inline bool is_prime(unsigned n)
{
    for (unsigned divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0)
            return false;
    return true;
}

static unsigned count_primes(unsigned limit)
{
    unsigned count = 0;
    for (unsigned n = 2; n < limit; n++)
        count += is_prime(n);
    return count;
}

// Frames are leaf first, so a shorter array drops callers. Samples without main() go.
static bool cut_at_main(void *context, struct pyro_sample *sample)
{
    (void)context;
    while (sample->frame_count && strcmp(sample->frames[sample->frame_count - 1].name, "main") != 0)
        sample->frame_count--;
    return sample->frame_count > 0;
}

static bool find_heaviest(void *context, const struct pyro_sample *sample)
{
    int64_t *most_ns = context;
    if (sample->values[CPU_NS] > *most_ns)
        *most_ns = sample->values[CPU_NS];
    return true;
}

static bool print_if_heaviest(void *context, const struct pyro_sample *sample)
{
    if (sample->values[CPU_NS] < *(int64_t *)context)
        return true;
    printf("%.0f ms on thread %s:\n", (double)sample->values[CPU_NS] / 1e6, sample->thread_name);
    for (size_t i = 0; i < sample->frame_count; i++) {
        const struct pyro_frame *frame = &sample->frames[i];
        printf("  %s at %s:%u%s\n", frame->name, frame->file, (unsigned)frame->line,
               frame->is_inlined ? " (inlined)" : "");
    }
    return false;
}

int main(void)
{
    struct pyro_profiler *profiler;
    check(pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = 1000), &profiler));
    printf("%u primes\n", count_primes(2000000));

    struct pyro_profile *report;
    check(pyro_profiler_report(profiler, PYRO_CPU, 0, &report));
    pyro_profiler_destroy(profiler);

    int64_t most_ns = 0;
    check(pyro_profile_edit(report, cut_at_main, NULL));
    check(pyro_profile_walk(report, find_heaviest, &most_ns));
    check(pyro_profile_walk(report, print_if_heaviest, &most_ns));
    pyro_profile_destroy(report);
    return 0;
}
