// Workloads that wait in known ways: waits NAME [NUMBER]. Each measured function prints a line of
// its name and nanoseconds: in all, off the CPU, and of those in the scheduler's queue.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define LEN(array) (sizeof(array) / sizeof *(array))
#define MS INT64_C(1000000)

static long number;

static void check(int ok, const char *what)
{
    if (!ok) {
        perror(what);
        exit(1);
    }
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

struct times {
    int64_t all, running, queued;
};

static struct times times_now(void)
{
    char text[96] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    check(read(fd, text, sizeof text - 1) > 0, "schedstat");
    close(fd);
    return (struct times){read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_THREAD_CPUTIME_ID),
                          strtoll(strchr(text, ' '), NULL, 10)};
}

struct job {
    const char *name;
    void (*run)(void);
    struct times spent;
    pthread_t thread;
};

#define JOB(function)                                                                              \
    {                                                                                              \
        .name = #function, .run = (function)                                                       \
    }

static void *measure(void *argument)
{
    struct job *job = argument;
    struct times before = times_now();
    job->run();
    struct times after = times_now();
    job->spent.all += after.all - before.all;
    job->spent.running += after.running - before.running;
    job->spent.queued += after.queued - before.queued;
    return NULL;
}

static void report(const struct job *job)
{
    printf("%s %ld %ld %ld\n", job->name, job->spent.all, job->spent.all - job->spent.running,
           job->spent.queued);
}

static void start_jobs(struct job *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check(!pthread_create(&jobs[i].thread, NULL, measure, &jobs[i]), "pthread_create");
}

static void finish_jobs(struct job *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pthread_join(jobs[i].thread, NULL);
        report(&jobs[i]);
    }
}

FRAME void nap(int64_t ns)
{
    nanosleep(&(struct timespec){ns / (1000 * MS), ns % (1000 * MS)}, NULL);
    NO_TAIL_CALL();
}

static atomic_bool is_over;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int pipe_ends[2], connection;

FRAME void in_sleep(void)
{
    while (!is_over)
        nap(3 * MS);
}

FRAME void descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(depth - 1);
    else
        in_sleep();
    NO_TAIL_CALL();
}

FRAME void deep_down(void)
{
    descend(999);
    NO_TAIL_CALL();
}

FRAME void on_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    NO_TAIL_CALL();
}

FRAME void on_pipe(void)
{
    for (char byte; read(pipe_ends[0], &byte, 1) > 0;) {
    }
}

FRAME void on_socket(void)
{
    for (char byte; recv(connection, &byte, 1, 0) > 0;) {
    }
}

enum {
    BLOCK = 64 * 1024
};

static int write_block(int fd)
{
    static const char block[BLOCK] = {1};
    check(pwrite(fd, block, BLOCK, 0) == BLOCK && !fsync(fd), "writing a file");
    return fd;
}

FRAME void on_disk(void)
{
    int fd = open(".", O_TMPFILE | O_RDWR, 0600);
    while (!is_over)
        write_block(fd);
}

FRAME void touch(const volatile char *page)
{
    (void)*page;
}

FRAME void on_fault(void)
{
    int fd = write_block(open(".", O_TMPFILE | O_RDWR, 0600));
    while (!is_over) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        char *page = mmap(NULL, BLOCK, PROT_READ, MAP_SHARED, fd, 0);
        touch(page);
        munmap(page, BLOCK);
    }
}

FRAME void on_the_cpu(void)
{
    cpu_set_t allowed, first;
    sched_getaffinity(getpid(), sizeof allowed, &allowed);
    CPU_ZERO(&first);
    for (int cpu = 0; !CPU_COUNT(&first); cpu++)
        if (CPU_ISSET(cpu, &allowed))
            CPU_SET(cpu, &first);
    sched_setaffinity(0, sizeof first, &first);
    while (!is_over) {
    }
}

FRAME void rival(void)
{
    on_the_cpu();
    NO_TAIL_CALL();
}

FRAME void preempted(void)
{
    on_the_cpu();
    NO_TAIL_CALL();
}

// Returns the other end of `connection`.
static int connect_on_loopback(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t len = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    connection = socket(AF_INET, SOCK_STREAM, 0);
    check(!bind(listener, (void *)&address, len) && !listen(listener, 1) &&
              !getsockname(listener, (void *)&address, &len) &&
              !connect(connection, (void *)&address, len),
          "connecting");
    return accept(listener, NULL, NULL);
}

// A thread for each reason to wait, for NUMBER milliseconds.
static void reasons(void)
{
    struct job jobs[] = {JOB(in_sleep), JOB(deep_down), JOB(on_mutex),
                         JOB(on_pipe),  JOB(on_socket), JOB(on_disk),
                         JOB(on_fault), JOB(preempted), JOB(rival)};
    int peer = connect_on_loopback();
    check(!pipe(pipe_ends), "pipe");
    pthread_mutex_lock(&mutex);
    start_jobs(jobs, LEN(jobs));
    for (long ms = 0; ms < number; ms += 20) {
        nap(20 * MS);
        check(write(pipe_ends[1], "", 1) + write(peer, "", 1) == 2, "write");
    }
    is_over = 1;
    pthread_mutex_unlock(&mutex);
    close(pipe_ends[1]);
    close(peer);
    finish_jobs(jobs, LEN(jobs));
}

FRAME void many_short(void)
{
    for (int i = 0; i < 200; i++)
        nap(MS / 20);
}

FRAME void some_middling(void)
{
    for (int i = 0; i < 30; i++)
        nap(MS / 2);
}

FRAME void few_long(void)
{
    nap(30 * MS);
    NO_TAIL_CALL();
}

// One thread takes turns at all three, with the same depth of stack, for NUMBER rounds.
static void lengths(void)
{
    struct job jobs[] = {JOB(many_short), JOB(some_middling), JOB(few_long)};
    for (size_t turn = 0; turn < (size_t)number * LEN(jobs); turn++)
        measure(&jobs[turn % LEN(jobs)]);
    for (size_t i = 0; i < LEN(jobs); i++)
        report(&jobs[i]);
}

// NUMBER threads that all wake far more often than can be kept.
static void crowd(void)
{
    struct job *jobs = calloc((size_t)number, sizeof *jobs);
    for (long i = 0; i < number; i++)
        jobs[i] = (struct job)JOB(in_sleep);
    start_jobs(jobs, (size_t)number);
    nap(1000 * MS);
    is_over = 1;
    finish_jobs(jobs, (size_t)number);
    free(jobs);
}

static pthread_barrier_t all_started;

FRAME void for_ever(void)
{
    pthread_barrier_wait(&all_started);
    for (;;)
        pause();
}

FRAME void for_input(void)
{
    for (char byte; read(0, &byte, 1) > 0;) {
    }
}

// NUMBER threads that never wake. It says when they exist, and ends with its input.
static void stuck(void)
{
    static struct job job = JOB(for_ever);
    pthread_barrier_init(&all_started, NULL, (unsigned)number + 1);
    for (long i = 0; i < number; i++)
        start_jobs(&job, 1);
    pthread_barrier_wait(&all_started);
    puts("ready");
    fflush(stdout);
    for_input();
}

FRAME void until_killed(void)
{
    nap(number * MS);
    NO_TAIL_CALL();
}

// A child that blocks, and is killed after NUMBER milliseconds.
static void killed(void)
{
    pthread_barrier_init(&all_started, NULL, 1);
    check(!pipe(pipe_ends), "pipe");
    pid_t child = fork();
    close(pipe_ends[1]);
    if (!child)
        for_ever();
    on_pipe();
    struct job job = JOB(until_killed);
    measure(&job);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    report(&job);
}

int main(int argc, char **argv)
{
    static const struct job workloads[] = {JOB(reasons), JOB(lengths), JOB(crowd), JOB(stuck),
                                           JOB(killed)};
    for (size_t i = 0; argc > 2 && i < LEN(workloads); i++) {
        if (!strcmp(argv[1], workloads[i].name)) {
            number = strtol(argv[2], NULL, 10);
            workloads[i].run();
            return 0;
        }
    }
    fputs("usage: waits NAME NUMBER\n", stderr);
    return 2;
}
