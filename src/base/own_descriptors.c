#include "base/own_descriptors.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern void __tsan_init(void) __attribute__((weak, visibility("default")));

bool own_descriptors_begin(void)
{
    // ThreadSanitizer knows descriptors by their numbers, and libcurl's key log is the host's file.
    if (__tsan_init || getenv("SSLKEYLOGFILE"))
        return false;
    if (syscall(SYS_close_range, 0, ~0u, CLOSE_RANGE_UNSHARE))
        return false;
    // What a library prints must not end up in a connection.
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        (void)open("/", O_PATH | O_CLOEXEC);
    return true;
}

void close_if_ours(int fd, int flag)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags >= 0 && (flags & (O_ACCMODE | flag)) == (O_RDONLY | flag))
        close(fd);
}
