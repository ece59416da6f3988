// Attributes and small macros that every folder uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/** Calls release(&variable) when the scope ends. Initialise the variable where it is declared. */
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_pointee)
#define AUTO_CLOSE AUTO(close_fd)

/** Marks code that may run in a signal handler: no locks, allocation, logging or error objects. */
#define SIGNAL_SAFE __attribute__((section(".text.pyro_signal")))

/** For small functions in headers that signal-safe code calls. */
#define ALWAYS_INLINE static inline __attribute__((always_inline, unused))

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

#define ARRAY_LEN(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

// These evaluate their arguments twice.
#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/** Moves a pointer out of a variable, leaving NULL for its cleanup to find. */
#define TAKE(variable)                                                                             \
    ({                                                                                             \
        __auto_type taken_ = (variable);                                                           \
        (variable) = NULL;                                                                         \
        taken_;                                                                                    \
    })

/** Defines name(type **) for AUTO(name), from a destroy function that accepts NULL. */
#define DEFINE_RELEASE(name, type, destroy)                                                        \
    __attribute__((unused)) static inline void name(type **pointer)                                \
    {                                                                                              \
        destroy(*pointer);                                                                         \
    }

static inline void free_pointee(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

/** Closes *fd unless it is negative, and leaves -1 there. */
static inline void close_fd(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/** Moves a descriptor out of a variable, leaving -1. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/** Adds, stopping at the ends of the range: profile values come from outside. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}
