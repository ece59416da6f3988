// Threads and profilers that come and go, and a reader that does not. See stress.h.
#include <link.h>

#include "stress.h"

BURNER(in_thread)

static void *brief(void *result)
{
    in_thread(1);
    return result;
}

static void *starter(void *unused)
{
    for (intptr_t i = 0; i < 80 * scale; i++)
        CHECK(join(start_thread(brief, (void *)i)) == (void *)i);
    return unused;
}

static void thread_churn(void)
{
    on_threads(3, starter);
    CHECK(count_lines("/proc/self/timers", "notify:") <= 2);
}

static int started, cleaned;

static void clean(void *unused)
{
    ADD(cleaned, 1);
}

// A deep stack makes each tick long, and so a likely place for the cancellation to land.
NAMED void await_cancel(int depth)
{
    if (depth) {
        await_cancel(depth - 1);
    } else {
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
        ADD(started, 1);
        while (LOAD(started))
            spin(1000);
    }
    __asm__ volatile("");
}

static void *victim(void *unused)
{
    pthread_cleanup_push(clean, NULL);
    await_cancel(900);
    pthread_cleanup_pop(0);
    return unused;
}

static void cancel(void)
{
    for (int i = 1; i <= 60 * scale; i++) {
        pthread_t thread = start_thread(victim, NULL);
        while (LOAD(started) < i)
            usleep(100);
        usleep(1000 + i * 37 % 1000);
        CHECK(!setuid(getuid())); // libc signals every thread for this too
        CHECK(!pthread_cancel(thread) && join(thread) == PTHREAD_CANCELED && cleaned == i);
    }
}

static void *outlive(void *first)
{
    join(*(pthread_t *)first);
    in_thread(100);
    return NULL;
}

// The process ends with its last thread, while the profiler still runs.
static void main_exits(void)
{
    static pthread_t first;
    first = pthread_self();
    atexit(finish);
    start_thread(outlive, &first);
    pthread_exit(NULL);
}

NAMED void allocate_at(int depth)
{
    if (depth) {
        allocate_at(depth - 1);
    } else {
        void *volatile block = malloc(8 << 20); // large enough to be sampled
        free(block);
    }
    __asm__ volatile("");
}

// These samples come to more than the largest ring.
static int flood(struct dl_phdr_info *module, size_t size, void *unused)
{
    burn(150); // the library's reader now waits for the loader's list, which we hold
    for (int i = 0; i < 2500; i++)
        allocate_at(900);
    return 1;
}

static void stalled_reader(void)
{
#ifdef LINKED
    dl_iterate_phdr(flood, NULL);
#else
    kill(atoi(getenv("STRESS_READER")), SIGSTOP);
    flood(NULL, 0, NULL);
    kill(atoi(getenv("STRESS_READER")), SIGCONT);
#endif
}

#ifdef LINKED
static int is_done;

static void *bystander(void *unused)
{
    while (!LOAD(is_done)) {
        free(malloc(100000));
        spin(20000);
        usleep(100);
    }
    return unused;
}

static void cycle(int count)
{
    for (int i = 0; i < count; i++) {
        struct pyro_profiler *brief_profiler = new_profiler();
        spin(i % 16 * 20000); // some stops find a tick on its way
        pyro_profiler_destroy(brief_profiler);
    }
}

static void starts_and_stops(void)
{
    pyro_profiler_destroy(profiler);
    pthread_t thread = start_thread(bystander, NULL);
    int threads = count_entries("/proc/self/task"), descriptors = count_entries("/proc/self/fd");
    cycle(50);
    int mappings = count_lines("/proc/self/maps", "");
    cycle(scale > 1 ? 10000 : 200);
    while (count_entries("/proc/self/task") > threads)
        usleep(1000);
    CHECK(count_entries("/proc/self/fd") <= descriptors + 8); // one for each binary ever sampled
    CHECK(count_lines("/proc/self/timers", "notify:") == 0);
    CHECK(count_lines("/proc/self/maps", "perf_event") == 0);
#if !defined(SANITIZED) // whose allocators keep mapping more
    CHECK(count_lines("/proc/self/maps", "") <= mappings + 16);
#endif
    (void)mappings;
    ADD(is_done, 1);
    join(thread);
    start_profiling();
    in_thread(80);
}

NAMED void allocate_along(unsigned path)
{
    if (path < 2) {
        allocate_at(900);
    } else if (path % 2) {
        allocate_along(path / 2);
        __asm__ volatile("nop");
    } else {
        allocate_along(path / 2);
        __asm__ volatile("");
    }
}

// To keep these stacks would take 140 MB.
static void endless_stacks(void)
{
    for (unsigned path = 0; path < 20000; path++) {
        allocate_along(path);
        if (path % 100 == 0)
            pyro_profiler_destroy(new_profiler()); // which empties the ring, so none is lost there
    }
    long pages;
    FILE *sizes = fopen("/proc/self/statm", "re");
    CHECK(sizes && fscanf(sizes, "%*d %ld", &pages) == 1 && !fclose(sizes));
    long resident_mb = pages * getpagesize() >> 20;
    CHECK(resident_mb > 24 && resident_mb < 64); // the cap of 32 MB was reached, and held
    pyro_profiler_destroy(profiler);
    start_profiling();
    in_thread(80);
}

static void *stop_when_cancelled(void *other)
{
    pthread_cancel(pthread_self());
    pyro_profiler_destroy(other);
    ADD(cleaned, 1);
    pthread_testcancel();
    return NULL;
}

static void cancel_in_library(void)
{
    in_thread(5);
    CHECK(join(start_thread(stop_when_cancelled, profiler)) == PTHREAD_CANCELED && cleaned == 1);
    start_profiling();
    in_thread(80);
}
#endif

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"thread_churn", thread_churn},
        {"cancel", cancel},
        {"main_exits", main_exits},
        {"stalled_reader", stalled_reader},
#ifdef LINKED
        {"starts_and_stops", starts_and_stops},
        {"endless_stacks", endless_stacks},
        {"cancel_in_library", cancel_in_library},
#endif
        {0},
    };
    return run_scenario(scenarios, argv);
}
