#include "cli/doctor_host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "cli/named_process.h"

#define FIRST_PID_NAMESPACE 0xeffffffc
#define FIRST_USER_NAMESPACE 0xeffffffd

enum {
    HEAD_SIZE = 8192
};

// Returns the start of a file, or "".
static const char *read_head(const char *path, char text[static HEAD_SIZE])
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t len = fd < 0 ? 0 : read(fd, text, HEAD_SIZE - 1);
    text[MAX(len, 0)] = '\0';
    return text;
}

static long read_number(const char *path)
{
    char text[HEAD_SIZE];
    return strtol(read_head(path, text), NULL, 10);
}

static bool is_in_namespace(const char *path, ino_t first)
{
    struct stat status;
    return !stat(path, &status) && status.st_ino != first;
}

// The kernel rejects these arguments before it asks for any right, so another error comes from a
// filter. A filter may also kill the caller, which is why a child makes the call.
static enum call_access try_call(long number)
{
    pid_t child = fork();
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
        _exit(errno);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return CALL_REACHED;
    int errnum = WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
    if (errnum != EPERM && errnum != EACCES && errnum != ENOSYS)
        return CALL_REACHED;
    if (status_number(0, "Seccomp:", 10) > 0)
        return CALL_FILTERED;
    return errnum == ENOSYS ? CALL_ABSENT : CALL_REACHED;
}

// Variables may really be at 0, so it takes a function to tell.
static bool are_kernel_names_hidden(void)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    if (!symbols)
        return true;
    bool is_hidden = true;
    for (char line[512]; fgets(line, sizeof line, symbols);) {
        char *rest;
        is_hidden = !strtoull(line, &rest, 16);
        if (!strncasecmp(rest, " t ", 3))
            break;
    }
    fclose(symbols);
    return is_hidden;
}

void host_survey(struct host *out)
{
    char text[HEAD_SIZE];
    *out = (struct host){
        .has_btf = !access("/sys/kernel/btf/vmlinux", R_OK),
        .is_locked_down =
            strstr(read_head("/sys/kernel/security/lockdown", text), "[confidentiality]"),
        .hides_kernel_names = are_kernel_names_hidden(),
        .perf_event_paranoid = read_number("/proc/sys/kernel/perf_event_paranoid"),
        .ptrace_scope = read_number("/proc/sys/kernel/yama/ptrace_scope"),
        .kptr_restrict = read_number("/proc/sys/kernel/kptr_restrict"),
        .capabilities = (uint64_t)MAX(status_number(0, "CapEff:", 16), 0),
        .is_in_user_namespace = is_in_namespace("/proc/self/ns/user", FIRST_USER_NAMESPACE),
        .is_in_pid_namespace = is_in_namespace("/proc/self/ns/pid", FIRST_PID_NAMESPACE),
        .is_confined = prctl(PR_CAPBSET_READ, CAP_SYS_ADMIN) == 0,
        .bpf = try_call(SYS_bpf),
        .perf_event_open = try_call(SYS_perf_event_open),
        .process_vm_readv = try_call(SYS_process_vm_readv),
    };
    uname(&out->kernel);
}

bool host_is_at_least(const struct host *host, int major, int minor)
{
    char *rest;
    long has_major = strtol(host->kernel.release, &rest, 10);
    long has_minor = *rest ? strtol(rest + 1, NULL, 10) : 0;
    return has_major != major ? has_major > major : has_minor >= minor;
}
