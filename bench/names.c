// Names the frames of one unresolved report, with `ours` or with `libbacktrace`. Prints the CPU
// time that this took in ms, the KB that it added to resident memory at its peak, and the frames
// named.
#include <backtrace.h>
#include <dlfcn.h>
#include <link.h>
#include <pyrometer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct backtrace_state *state;
static long named;

static int compare_as_text(const void *left, const void *right)
{
    char a[16], b[16];
    snprintf(a, sizeof a, "%d", *(const int *)left);
    snprintf(b, sizeof b, "%d", *(const int *)right);
    return strcmp(a, b);
}

static void work(void)
{
    static int numbers[4096];
    while (clock() < CLOCKS_PER_SEC / 2) {
        for (size_t i = 0; i < 4096; i++)
            numbers[i] = rand();
        qsort(numbers, 4096, sizeof *numbers, compare_as_text);
    }
}

static long status_kb(const char *field)
{
    FILE *status = fopen("/proc/self/status", "r");
    long kb = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (!strncmp(line, field, strlen(field)))
            kb = atol(line + strlen(field));
    fclose(status);
    return kb;
}

static int count_frame(void *data, uintptr_t pc, const char *file, int line, const char *function)
{
    named += function != NULL;
    return 0;
}

static void ignore_error(void *data, const char *message, int errnum)
{
}

static bool name_with_libbacktrace(void *context, const struct pyro_sample *sample)
{
    for (size_t i = 0; i < sample->frame_count; i++) {
        const struct pyro_frame *frame = &sample->frames[i];
        const char *library = strstr(frame->module, ".so") ? frame->module : NULL;
        struct link_map *map = *frame->module == '/' ? dlopen(library, RTLD_LAZY) : NULL;
        if (map)
            backtrace_pcinfo(state, map->l_addr + frame->address, count_frame, ignore_error, NULL);
    }
    return true;
}

static bool count_names(void *context, const struct pyro_sample *sample)
{
    for (size_t i = 0; i < sample->frame_count; i++)
        named += *sample->frames[i].name && *sample->frames[i].module == '/';
    return true;
}

int main(int argc, char **argv)
{
    struct pyro_profiler *profiler;
    struct pyro_profile *report;
    if (argc != 2 || pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = 1000), &profiler))
        return 1;
    work();
    if (pyro_profiler_report(profiler, PYRO_CPU, PYRO_REPORT_UNRESOLVED, &report))
        return 1;
    pyro_profiler_stop(profiler);

    long before_kb = status_kb("VmRSS:");
    clock_t start = clock();
    if (!strcmp(argv[1], "ours")) {
        if (pyro_profile_resolve(report) || pyro_profile_walk(report, count_names, NULL))
            return 1;
    } else {
        state = backtrace_create_state(NULL, 1, ignore_error, NULL);
        if (pyro_profile_walk(report, name_with_libbacktrace, NULL))
            return 1;
    }
    double ms = 1e3 * (double)(clock() - start) / CLOCKS_PER_SEC;
    printf("%f %ld %ld\n", ms, status_kb("VmHWM:") - before_kb, named);
    return 0;
}
