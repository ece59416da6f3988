#include "symbol/child/sandbox.h"

#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "unwind/arch.h"

enum {
    NOBODY = 65534,
    NICENESS = 10,
    WATCHER_STACK = 256 << 10,
};

// Sanitizers reserve terabytes, and open files to report.
extern void __sanitizer_print_stack_trace(void) __attribute__((weak));

static void close_from(int first)
{
    if (!syscall(SYS_close_range, first, ~0U, 0))
        return;
    for (int fd = first, end = getdtablesize(); fd < end; fd++) // before Linux 5.9
        close(fd);
}

static void lower_limit(int resource, rlim_t cap)
{
    struct rlimit limit;
    if (!getrlimit(resource, &limit)) {
        limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, cap);
        setrlimit(resource, &limit);
    }
}

static struct pyro_error *drop_privileges(void)
{
    // A user namespace may have no other user, and a container no right to become one. What is
    // left then is root with no capabilities, which the filter keeps from opening files.
    if (!geteuid() || !getuid()) {
        setgroups(0, NULL);
        if ((setresgid(NOBODY, NOBODY, NOBODY) || setresuid(NOBODY, NOBODY, NOBODY)) &&
            errno != EINVAL && errno != EPERM)
            return error_errno(errno, "becoming the user nobody");
    }
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capset, &header, none) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        return error_errno(errno, "dropping capabilities");
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0); // or anyone running as nobody could take our descriptors
    return NULL;
}

// PR_SET_PDEATHSIG would not do: it fires when the thread that started us ends.
static void *exit_with_parent(void *socket)
{
    struct pollfd hangup = {.fd = (int)(intptr_t)socket};
    TEMP_FAILURE_RETRY(ppoll(&hangup, 1, NULL, NULL));
    _exit(0);
}

static struct pyro_error *watch_parent(int socket)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WATCHER_STACK);
    pthread_t thread;
    int cause = pthread_create(&thread, &attributes, exit_with_parent, (void *)(intptr_t)socket);
    pthread_attr_destroy(&attributes);
    return cause ? error_errno(cause, "starting a thread") : NULL;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define ALLOW(call)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

// A second line of defence, so a kernel or an emulator without seccomp is no error.
static void filter_system_calls(void)
{
    // clang-format off
    struct sock_filter rules[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
                 ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        LOAD(nr),
        ALLOW(pread64), ALLOW(write), ALLOW(close), ALLOW(fstat), ALLOW(newfstatat),
        ALLOW(recvmsg), ALLOW(sendto), ALLOW(ppoll),
        ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise),
        ALLOW(clock_gettime), ALLOW(getrandom), ALLOW(sysinfo), ALLOW(futex),
        ALLOW(rseq), ALLOW(set_robust_list), ALLOW(rt_sigprocmask), // the watcher may be starting
        ALLOW(restart_syscall), ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    // clang-format on
    struct sock_fprog program = {ARRAY_LEN(rules), rules};
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program);
}

struct pyro_error *sandbox_enter(int socket, size_t memory_bytes)
{
    bool sanitized = __sanitizer_print_stack_trace != NULL;
    close_from(sanitized ? STDERR_FILENO + 1 : socket + 1);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    lower_limit(RLIMIT_CORE, 0);
    if (!sanitized)
        lower_limit(RLIMIT_DATA, memory_bytes); // unlike RLIMIT_AS, it lets large files be mapped
    // In this order: capabilities belong to a thread, and a new one inherits them.
    TRY(drop_privileges());
    TRY(watch_parent(socket));
    if (!sanitized)
        filter_system_calls();
    return NULL;
}
