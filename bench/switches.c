// switches THREADS WORK_NS SECONDS: threads on one CPU pass a turn round a ring, and each works for
// WORK_NS of its turn. Prints the CPU nanoseconds of a switch: its own, and those of its parent,
// the profiler.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long thread_count, work_ns;
static sem_t *turns;

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void *take_turns(void *argument)
{
    // A batch thread does not preempt the one that wakes it, so a turn is exactly one switch.
    sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    sem_t *own = argument, *next = &turns[(own - turns + 1) % thread_count];
    while (!sem_wait(own)) {
        for (int64_t end = now_ns(CLOCK_MONOTONIC) + work_ns; now_ns(CLOCK_MONOTONIC) < end;)
            continue;
        sem_post(next);
    }
    return NULL;
}

struct reading {
    int64_t own_ns, profiler_ns, switches;
};

static struct reading read_after(double seconds, clockid_t profiler)
{
    int64_t end = now_ns(CLOCK_PROCESS_CPUTIME_ID) + (int64_t)(seconds * 1e9);
    while (now_ns(CLOCK_PROCESS_CPUTIME_ID) < end)
        usleep(50 * 1000);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (struct reading){now_ns(CLOCK_PROCESS_CPUTIME_ID), now_ns(profiler), usage.ru_nvcsw};
}

int main(int argc, char **argv)
{
    clockid_t profiler;
    if (argc != 4 || clock_getcpuclockid(getppid(), &profiler)) {
        fputs("usage: switches THREADS WORK_NS SECONDS\n", stderr);
        return 2;
    }
    thread_count = strtol(argv[1], NULL, 10);
    work_ns = strtol(argv[2], NULL, 10);
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);
    turns = calloc((size_t)thread_count, sizeof *turns);
    for (long i = 0; i < thread_count; i++)
        sem_init(&turns[i], 0, i == 0);
    for (long i = 0; i < thread_count; i++)
        pthread_create(&(pthread_t){0}, NULL, take_turns, &turns[i]);

    // The first half second lets the profiler load its tables, which it does only once.
    struct reading first = read_after(0.5, profiler);
    struct reading last = read_after(strtod(argv[3], NULL), profiler);
    double switches = (double)(last.switches - first.switches);
    printf("%f %f\n", (double)(last.own_ns - first.own_ns) / switches,
           (double)(last.profiler_ns - first.profiler_ns) / switches);
    return 0;
}
