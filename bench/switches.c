// switches THREADS WORK_NS SLICES: threads on one CPU pass a turn round a ring, and each works for
// WORK_NS of its turn. Prints the CPU nanoseconds of a turn: its own in the quietest slice of the
// run, and the mean of those of its parent, the profiler.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    SLICE_TURNS = 5000
};

static long thread_count, work_ns;
static _Atomic long turn_count;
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
        turn_count++;
        sem_post(next);
    }
    return NULL;
}

// Returns the CPU nanoseconds of a turn, over the next slice of turns.
static double time_slice(void)
{
    int64_t used_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    long first = turn_count;
    while (turn_count - first < SLICE_TURNS)
        usleep(20 * 1000);
    return (double)(now_ns(CLOCK_PROCESS_CPUTIME_ID) - used_ns) / (double)(turn_count - first);
}

// A profiler loads its tables when its first samples arrive, and never again.
static void let_settle(clockid_t profiler)
{
    sleep(2);
    for (int tries = 0; tries < 10; tries++) {
        int64_t used_ns = now_ns(profiler);
        time_slice();
        time_slice();
        if (now_ns(profiler) - used_ns < 2000000)
            break;
    }
}

int main(int argc, char **argv)
{
    clockid_t profiler;
    if (argc != 4 || clock_getcpuclockid(getppid(), &profiler)) {
        fputs("usage: switches THREADS WORK_NS SLICES\n", stderr);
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

    let_settle(profiler);
    int64_t profiler_ns = now_ns(profiler);
    long first = turn_count;
    double quietest_ns = time_slice();
    for (long slice = strtol(argv[3], NULL, 10); slice > 1; slice--) {
        double ns = time_slice();
        quietest_ns = ns < quietest_ns ? ns : quietest_ns;
    }
    printf("%f %f\n", quietest_ns,
           (double)(now_ns(profiler) - profiler_ns) / (double)(turn_count - first));
    return 0;
}
