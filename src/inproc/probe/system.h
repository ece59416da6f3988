// The system calls that the probe makes. They go straight to the kernel: libc's wrappers may be
// hooked, may be cancellation points or may be missing, and they change errno. Failure is -errno.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/clock.h"

ALWAYS_INLINE long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

#define SYSTEM(name, ...) SYSTEM_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(number, a, b, c, d, e, f, ...)                                               \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

ALWAYS_INLINE pid_t system_tid(void)
{
    return (pid_t)SYSTEM(gettid);
}

ALWAYS_INLINE int system_open(const char *path)
{
    return (int)SYSTEM(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

/** For a file of /proc. If the host has closed it meanwhile, the number may be the host's by now.
 */
ALWAYS_INLINE void system_close_proc(int fd)
{
    struct statfs system = {0};
    if (SYSTEM(fstatfs, fd, &system) != -EBADF &&
        (!system.f_type || system.f_type == PROC_SUPER_MAGIC))
        SYSTEM(close, fd);
}

/** Returns zeroed memory that takes room only where it is touched, or NULL. */
ALWAYS_INLINE void *system_map(size_t len)
{
    long address = SYSTEM(mmap, 0, len, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    SYSTEM(madvise, address, len, MADV_NOHUGEPAGE);
    return (void *)address;
}

/** For the clocks that libc reads without entering the kernel, and without failing. */
ALWAYS_INLINE int64_t system_time_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

ALWAYS_INLINE clockid_t system_cpu_clock_of(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << 3 | 6);
}

/** Reads a CPU clock. Negative if its thread has ended. */
ALWAYS_INLINE int64_t system_cpu_ns(clockid_t clock)
{
    struct timespec now = {0};
    return SYSTEM(clock_gettime, clock, &now) ? -1 : now.tv_sec * NS_PER_SEC + now.tv_nsec;
}
