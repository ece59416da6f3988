#include "runtime/denial.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/file.h"

// Returns the number after `key` in a small file, or 0.
static uint64_t number_in(const char *path, const char *key, int base)
{
    AUTO(buf_deinit) struct buf text = {0};
    pyro_error_destroy(file_read(path, 1 << 20, &text));
    const char *found = strstr(buf_str(&text), key);
    return found ? strtoull(found + strlen(key), NULL, base) : 0;
}

// The kernel lets any process read itself, so only a filter can deny that.
static bool is_call_filtered(void)
{
    char from = 0, to;
    return process_vm_readv(getpid(), &(struct iovec){&to, 1}, 1, &(struct iovec){&from, 1}, 1, 0) <
           0;
}

static const char *reason(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    uint64_t yama = number_in("/proc/sys/kernel/yama/ptrace_scope", "", 10);
    uint64_t ours = number_in("/proc/self/status", "\nCapEff:", 16);
    bool may_trace = ours >> CAP_SYS_PTRACE & 1;
    struct stat status;

    if (yama >= 3)
        return "kernel.yama.ptrace_scope is 3, which forbids that to all until the next boot";
    if (!may_trace && number_in(path, "\nUid:", 10) != getuid())
        return "it is another user's; run as that user, or with CAP_SYS_PTRACE (sudo, or "
               "--cap-add SYS_PTRACE for a container)";
    if (!may_trace && ((number_in(path, "\nCapPrm:", 16) & ~ours) ||
                       (!stat(path, &status) && status.st_uid != getuid())))
        return "it is not dumpable, or has privileges that we lack; run with CAP_SYS_PTRACE "
               "(sudo, or --cap-add SYS_PTRACE for a container)";
    if (!may_trace && yama == 2)
        return "kernel.yama.ptrace_scope is 2; run with CAP_SYS_PTRACE (sudo)";
    if (!may_trace && yama == 1)
        return "kernel.yama.ptrace_scope is 1, which allows that only to its ancestors; start it "
               "with `pyrometer exec`, run with CAP_SYS_PTRACE (sudo), or set that to 0";
    if (is_call_filtered())
        return "a seccomp filter denies process_vm_readv, and /proc/PID/mem does not open; allow "
               "the call, as --cap-add SYS_PTRACE does for a container";
    return may_trace ? "CAP_SYS_PTRACE does not reach its user namespace, or AppArmor or SELinux "
                       "denies ptrace"
                     : "run with CAP_SYS_PTRACE (sudo, or --cap-add SYS_PTRACE for a container)";
}

struct pyro_error *denial_explain(pid_t pid, int errnum)
{
    return error_advise(
        error_errno(errnum == ENOSYS ? EPERM : errnum, "reading the memory of process %d", pid),
        "%s", reason(pid));
}
