// profiler SCENARIO FOLDER [FLAGS] uses the profiler in one way, and writes pprof files to FOLDER.
// It prints what the test needs to know, such as CPU times, as "name value" lines.
#include <poll.h>
#include <pthread.h>
#include <pyrometer.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, used))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static const char *folder;
static uint32_t flags;

static void check(struct pyro_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", pyro_error_message(error));
        exit(1);
    }
}

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

FRAME void spin(long rounds)
{
    for (; rounds > 0; rounds--)
        __asm__ volatile("");
}

FRAME void burn(long microseconds)
{
    for (int64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 1000 * microseconds;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        spin(100000);
}

#define BURNER(name)                                                                               \
    FRAME void name(long milliseconds)                                                             \
    {                                                                                              \
        burn(1000 * milliseconds);                                                                 \
        __asm__ volatile("# " #name);                                                              \
    }
BURNER(first)
BURNER(second)
BURNER(third)

static struct pyro_profiler *start(uint32_t kinds, uint32_t hz)
{
    struct pyro_profiler *profiler;
    check(pyro_profiler_start(PYRO_PROFILER_OPTS(.kinds = kinds, .hz = hz, .flags = flags),
                              &profiler));
    return profiler;
}

static void save(struct pyro_profiler *profiler, enum pyro_kind kind, uint32_t how,
                 const char *name)
{
    struct pyro_profile *profile;
    struct pyro_profile_info info = {sizeof info};
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.pb.gz", folder, name);
    check(pyro_profiler_report(profiler, kind, how, &profile));
    check(pyro_profile_describe(profile, &info));
    check(pyro_profile_write(profile, path, NULL));
    printf("%s_hz %f\n", name, info.achieved_hz);
    pyro_profile_destroy(profile);
}

static void finish(struct pyro_profiler *profiler, enum pyro_kind kind, int64_t start_ns)
{
    pyro_profiler_stop(profiler);
    printf("kernel_ns %lld\n", (long long)(now_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns));
    save(profiler, kind, 0, "profile");
    pyro_profiler_destroy(profiler);
}

static pthread_t spawn(void *(*run)(void *))
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL))
        abort();
    return thread;
}

static sem_t go;

FRAME void *old_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "old");
    sem_wait(&go);
    first(100);
    return unused;
}

FRAME void *new_thread(void *unused)
{
    // As servers do, which leave signals to one thread.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_setname_np(pthread_self(), "new");
    second(200);
    return unused;
}

static void threads(void)
{
    pthread_t old = spawn(old_thread);
    int64_t start_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct pyro_profiler *profiler = start(PYRO_CPU, 1000);
    sem_post(&go);
    pthread_t new = spawn(new_thread);
    third(400);
    pthread_join(old, NULL);
    pthread_join(new, NULL);
    printf("main_id %d\n", getpid());
    finish(profiler, PYRO_CPU, start_ns);
}

FRAME void *brief_thread(void *unused)
{
    first(3);
    return unused;
}

static void brief(void)
{
    int64_t start_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct pyro_profiler *profiler = start(PYRO_CPU, 100);
    for (int i = 0; i < 100; i++)
        pthread_join(spawn(brief_thread), NULL);
    finish(profiler, PYRO_CPU, start_ns);
}

FRAME void call_kernel(long milliseconds)
{
    static char random_bytes[256 * 1024];
    for (int64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 1000000 * milliseconds;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        syscall(SYS_getrandom, random_bytes, sizeof random_bytes, 0);
}

static void kernel(void)
{
    int64_t start_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct pyro_profiler *profiler = start(PYRO_CPU, 1000);
    for (int i = 0; i < 10; i++) {
        call_kernel(29);
        first(29);
    }
    finish(profiler, PYRO_CPU, start_ns);
}

FRAME void *tagged_thread(void *unused)
{
    pyro_tag_push("job", "other");
    first(200);
    return unused; // with the tag still pushed
}

FRAME void *untagged_thread(void *unused)
{
    second(200);
    return unused;
}

static void tags(void)
{
    pyro_tag_push("job", "outer");
    struct pyro_profiler *profiler = start(PYRO_CPU, 1000);
    pthread_join(spawn(tagged_thread), NULL);
    pthread_join(spawn(untagged_thread), NULL);
    for (int i = 0; i < 100; i++) {
        pyro_tag_push("job", "inner");
        pyro_span_push((uint8_t[8]){0xab, [7] = 1}, (uint8_t[16]){0xcd, [15] = 2});
        first(1);
        pyro_tag_pop();
        pyro_tag_pop();
        third(1);
    }
    static char too_long[4096];
    printf("pushed %d\n", pyro_tag_push("job", memset(too_long, 'x', sizeof too_long - 1)));
    pyro_tag_pop();
    third(20);
    pyro_tag_pop();
    pyro_tag_pop(); // one too many
    finish(profiler, PYRO_CPU, 0);
}

static void reports(void)
{
    struct pyro_profiler *whole = start(PYRO_CPU, 1000);
    first(50);
    struct pyro_profiler *part = start(PYRO_CPU, 100);
    second(50);
    save(part, PYRO_CPU, 0, "kept");
    save(part, PYRO_CPU, PYRO_REPORT_RESET, "before_reset");
    third(50);
    pyro_profiler_stop(part);
    first(50);
    save(part, PYRO_CPU, 0, "after_reset");
    pyro_profiler_destroy(part);
    finish(whole, PYRO_CPU, 0);
}

FRAME void descend(int depth)
{
    depth ? descend(depth - 1) : first(60);
    NO_TAIL_CALL();
}

FRAME void in_libc(void)
{
    static char text[1 << 20];
    for (int64_t end = now_ns(CLOCK_THREAD_CPUTIME_ID) + 60000000;
         now_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
        memfrob(text, sizeof text);
}

static void options(void)
{
    struct pyro_profiler *profiler;
    const char *blocklist[] = {"libc.so", NULL};
    check(
        pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = 1000, .max_depth = 10, .blocklist = blocklist,
                                               .flags = PYRO_PROFILER_NO_THREADS),
                            &profiler));
    descend(50);
    in_libc();
    finish(profiler, PYRO_CPU, 0);
}

FRAME void *sleeper(void *unused)
{
    pyro_tag_push("job", "nap");
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    int interrupted =
        (poll(NULL, 0, 300) < 0) + (nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL) < 0);
    printf("interrupted %d\nslept_ns %lld\n", interrupted,
           (long long)(now_ns(CLOCK_MONOTONIC) - start_ns));
    return unused;
}

static void wall(void)
{
    struct pyro_profiler *profiler = start(PYRO_WALL, 500);
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    pthread_t thread = spawn(sleeper);
    first(150);
    printf("ran_ns %lld\n", (long long)(now_ns(CLOCK_MONOTONIC) - start_ns));
    pthread_join(thread, NULL);
    finish(profiler, PYRO_WALL, 0);
}

static void forks(void)
{
    struct pyro_profiler *profiler = start(PYRO_CPU, 1000);
    first(50);
    if (!fork()) {
        second(50);
        save(profiler, PYRO_CPU, 0, "child");
        _exit(0);
    }
    wait(NULL);
    third(50);
    finish(profiler, PYRO_CPU, 0);
}

static void kinds(void)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/app.pb.gz", folder);
    struct pyro_profiler *profiler = start(PYRO_CPU | PYRO_HEAP, 1000);
    first(30);
    check(pyro_profiler_finish(profiler, path));
}

static void say(struct pyro_error *error)
{
    fprintf(stderr, "%d %s\n", error ? (int)pyro_error_code(error) : 0,
            error ? pyro_error_message(error) : "");
    pyro_error_destroy(error);
}

static void mistakes(void)
{
    struct pyro_profiler *profiler;
    struct pyro_profile *profile;
    say(pyro_profiler_start(PYRO_PROFILER_OPTS(.hz = 10001), &profiler));
    say(pyro_profiler_start(PYRO_PROFILER_OPTS(.max_depth = 1 << 20), &profiler));
    say(pyro_profiler_start(PYRO_PROFILER_OPTS(.kinds = 64), &profiler));
    say(pyro_profiler_start(&(struct pyro_profiler_opts){.hz = 100}, &profiler));
    profiler = start(0, 0);
    say(pyro_profiler_report(profiler, PYRO_HEAP, 0, &profile));
    say(pyro_profiler_report(profiler, PYRO_CPU | PYRO_WALL, 0, &profile));
    say(pyro_profiler_finish(profiler, "profile.doc"));
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(threads), SCENARIO(brief),   SCENARIO(kernel), SCENARIO(tags),
                     SCENARIO(reports), SCENARIO(options), SCENARIO(wall),   SCENARIO(forks),
                     SCENARIO(kinds),   SCENARIO(mistakes)};
    sem_init(&go, 0, 0);
    for (size_t i = 0; argc > 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(argv[1], scenarios[i].name)) {
            folder = argv[2];
            flags = argc > 3 ? PYRO_PROFILER_NO_PERF_EVENTS : 0;
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
