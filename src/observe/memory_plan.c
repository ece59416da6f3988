#include "observe/memory_plan.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#define MIB ((size_t)1 << 20)

static const size_t OWN_CODE = 10 * MIB, CHILD_CODE = 4 * MIB; // with the shared libraries
static const size_t SMALLEST_RING = 2 * MIB, SMALLEST_HEAP = 12 * MIB;
static const size_t RECORDS_PER_CPU = MIB / 4;
static const size_t THREAD_STACK = MIB / 2, USUAL_THREADS = 8;
static const size_t OWN_PAGES_FROM = MIB / 8;
static const size_t MOST_OPEN_FILES = 4096;

// Sanitizers reserve terabytes, and have an allocator of their own.
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

struct pyro_error *memory_plan_make(size_t cap, struct memory_plan *out)
{
    struct memory_plan plan = {
        .child = cap / 3 - CHILD_CODE, .tables = cap / 10, .ring = SMALLEST_RING};
    while (2 * plan.ring <= cap / 16)
        plan.ring *= 2;
    // The BPF ring is mapped twice, and counts twice in what tools show.
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF);
    size_t taken = cap / 3 + plan.tables + 2 * plan.ring + cpus * RECORDS_PER_CPU + OWN_CODE;
    if (taken + SMALLEST_HEAP > cap)
        return error_new(PYRO_ERROR_INVALID, "%zu MiB is too little for %zu CPUs; raise it",
                         cap / MIB, cpus);
    plan.heap = cap - taken;
    plan.sites = plan.names = plan.generated_names = plan.heap / 8;
    plan.tally = plan.heap / 10; // it is there several times over while it becomes a profile
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    plan.open_files = MIN(files.rlim_cur / 4, MOST_OPEN_FILES);
    *out = plan;
    return NULL;
}

void memory_plan_prepare(void)
{
    // With one heap, what one thread frees another can use. Large blocks go back at once.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, (int)OWN_PAGES_FROM);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

void memory_plan_enforce(const struct memory_plan *plan)
{
    struct rlimit data;
    if (__sanitizer_print_stack_trace || getrlimit(RLIMIT_DATA, &data))
        return;
    // The limit counts all of each thread's stack, of which little is ever touched.
    data.rlim_cur = MIN(data.rlim_cur, plan->heap + USUAL_THREADS * THREAD_STACK);
    setrlimit(RLIMIT_DATA, &data);
}

bool memory_plan_is_tight(const struct memory_plan *plan)
{
    if (!plan->heap)
        return false;
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd > plan->heap / 3 * 2;
}
