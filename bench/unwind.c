// Prints the nanoseconds to unwind 32 frames drawn at random from 512 functions, and how many
// frames were found. Build it with one of -DOURS, -DLIBUNWIND and -DLIBGCC: libunwind would
// otherwise stand in for libgcc's unwinder.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Besides the random frames there are _start, two of libc, main, and two at the leaf.
enum {
    FUNCTIONS = 512,
    RANDOM_FRAMES = 32 - 6,
    PATHS = 500,
    ROUNDS = 200
};

#if defined(OURS)
#include "inproc/probe/cpu_state.h"
#include "inproc/probe/walk.h"
#include "pyrometer.h"

__attribute__((noinline)) static int unwind(void)
{
    static struct probe_stack stack;
    static struct own_stack own;
    struct unwind_cursor cursor;
    cursor.views[0] = cursor.views[1] = (struct stack_view){0};
    cursor_of_here(&cursor);
    walk_stack(&cursor, &own, 0, &stack);
    return stack.event.sample.depth;
}
#elif defined(LIBUNWIND)
#define UNW_LOCAL_ONLY
#include <libunwind.h>

__attribute__((noinline)) static int unwind(void)
{
    static void *frames[128];
    volatile int count = unw_backtrace(frames, 128);
    return count;
}
#else
#include <unwind.h>

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *count)
{
    static volatile uintptr_t frames[128];
    uintptr_t pc = _Unwind_GetIP(context);
    frames[*(int *)count % 128] = pc;
    *(int *)count += pc != 0;
    return _URC_NO_REASON;
}

__attribute__((noinline)) static int unwind(void)
{
    int count = 0;
    _Unwind_Backtrace(note_frame, &count);
    return count;
}
#endif

static int64_t spent_ns;
static int found, is_idle;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

__attribute__((noinline)) static void leaf(void)
{
    int64_t start_ns = now_ns();
    if (!is_idle)
        found = unwind();
    spent_ns += now_ns() - start_ns;
}

static void (*const functions[FUNCTIONS])(int);

// Their frames differ in size.
#define FUNCTION(n)                                                                                \
    __attribute__((noinline)) static void function_##n(int depth)                                  \
    {                                                                                              \
        char locals[8 + 16 * (0##n % 13)];                                                         \
        depth > 1 ? functions[rand() % FUNCTIONS](depth - 1) : leaf();                             \
        __asm__ volatile("" : : "r"(locals), "i"(0##n) : "memory");                                \
    }
#define ADDRESS(n) function_##n,
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
// clang-format off
#define SIXTY_FOUR(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                         EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define ALL(X) SIXTY_FOUR(X, 0) SIXTY_FOUR(X, 1) SIXTY_FOUR(X, 2) SIXTY_FOUR(X, 3) \
               SIXTY_FOUR(X, 4) SIXTY_FOUR(X, 5) SIXTY_FOUR(X, 6) SIXTY_FOUR(X, 7)
// clang-format on

ALL(FUNCTION)
static void (*const functions[FUNCTIONS])(int) = {ALL(ADDRESS)};

int main(void)
{
#ifdef OURS
    struct pyro_profiler *profiler;
    if (pyro_profiler_start(PYRO_PROFILER_OPTS(.kinds = PYRO_LOCK, .flags = PYRO_PROFILER_NO_HOOKS),
                            &profiler))
        return 1;
#endif
    // Idle rounds measure the clock itself.
    int64_t least_ns[2] = {INT64_MAX, INT64_MAX};
    for (int round = 0; round < 2 * ROUNDS; round++) {
        is_idle = round % 2;
        spent_ns = 0;
        for (int path = 0; path < PATHS; path++)
            functions[rand() % FUNCTIONS](RANDOM_FRAMES);
        least_ns[is_idle] = spent_ns < least_ns[is_idle] ? spent_ns : least_ns[is_idle];
    }
    printf("%f %d\n", (double)(least_ns[0] - least_ns[1]) / PATHS, found);
    return 0;
}
