// signal_cost none|empty|pyrometer|PEER HZ SECONDS runs under a profiler inside the process. A PEER
// is a shared library with gperftools' ProfilerStart and ProfilerGetCurrentState.
// It prints the seconds that it ran, the seconds that signals took, the CPU seconds of its other
// threads, and the number of samples.
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pyrometer.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "gaps.h"

static volatile long empty_count;
static struct pyro_profiler *profiler;
static void *peer;

static void count_signal(int number)
{
    (void)number;
    empty_count++;
}

// The signal that the library asks for, with a handler that does nothing.
static void start_empty(long hz)
{
    struct perf_event_attr clock = {.size = sizeof clock,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = 1000000000 / hz,
                                    .exclude_kernel = 1};
    signal(SIGURG, count_signal);
    int fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
    if (fd < 0 || fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, gettid()}) ||
        fcntl(fd, F_SETSIG, SIGURG) || fcntl(fd, F_SETFL, O_ASYNC))
        err(1, "opening a perf event");
}

static void start_peer(const char *library, const char *hz)
{
    setenv("CPUPROFILE_FREQUENCY", hz, 1);
    peer = dlopen(library, RTLD_NOW);
    int (*start)(const char *) = peer ? dlsym(peer, "ProfilerStart") : NULL;
    if (!start || !start("/dev/null"))
        errx(1, "%s did not start", library);
}

static bool add_samples(void *count, const struct pyro_sample *sample)
{
    *(long *)count += sample->values[0];
    return true;
}

static long count_samples(void)
{
    long count = empty_count;
    struct pyro_profile *profile = NULL;
    if (profiler && (pyro_profiler_report(profiler, PYRO_CPU, PYRO_REPORT_UNRESOLVED, &profile) ||
                     pyro_profile_walk(profile, add_samples, &count)))
        errx(1, "no report");
    pyro_profile_destroy(profile);
    struct {
        int enabled;
        time_t start;
        char name[1024];
        int samples;
    } state = {0};
    if (peer)
        ((void (*)(void *))dlsym(peer, "ProfilerGetCurrentState"))(&state);
    return count + state.samples;
}

static int64_t other_threads_ns(void)
{
    int64_t own_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    return now_ns(CLOCK_PROCESS_CPUTIME_ID) - own_ns;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: signal_cost none|empty|pyrometer|PEER HZ SECONDS");
    long hz = strtol(argv[2], NULL, 10);
    if (!strcmp(argv[1], "empty"))
        start_empty(hz);
    if (strstr(argv[1], ".so"))
        start_peer(argv[1], argv[2]);
    if (!strcmp(argv[1], "pyrometer") &&
        pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = hz), &profiler))
        errx(1, "the profiler did not start");

    descend(DESCENTS, 0.12, &(struct gaps){0});
    struct gaps gaps = {0};
    long samples = count_samples();
    int64_t others_ns = other_threads_ns();
    descend(DESCENTS, strtod(argv[3], NULL), &gaps);
    others_ns = other_threads_ns() - others_ns;
    printf("%f %f %f %ld\n", (double)gaps.ran_ns / 1e9, (double)gaps.lost_ns / 1e9,
           (double)others_ns / 1e9, count_samples() - samples);
    return 0;
}
