#include "cli/doctor_causes.h"

#include <string.h>
#include <sys/resource.h>

#include "cli/doctor_capabilities.h"
#include "cli/doctor_report.h"

static bool has_power(const struct host *host, int capability)
{
    return host_grants(host, capability) || host_grants(host, CAP_SYS_ADMIN);
}

// Docker's filter lets each of these calls through for a container that has its capability.
static bool explain_call(enum call_access access, const char *call, const char *capability,
                         const char *option)
{
    if (access == CALL_FILTERED) {
        report_cause("a seccomp filter denies %s", call);
        report_remedy("allow it in the seccomp profile; in Docker, --cap-add %s does", capability);
    } else if (access == CALL_ABSENT) {
        report_cause("this kernel, or the sandbox that stands in for it, has no %s", call);
        report_remedy("use a kernel built with %s", option);
    }
    return access != CALL_REACHED;
}

static bool explain_perf_call(const struct host *host)
{
    return explain_call(host->perf_event_open, "perf_event_open", "PERFMON", "CONFIG_PERF_EVENTS");
}

static bool explain_locked_memory(const char *refusal)
{
    struct rlimit limit;
    if (!strstr(refusal, "locking memory") || getrlimit(RLIMIT_MEMLOCK, &limit))
        return false;
    report_cause("this user's perf buffers exceed kernel.perf_event_mlock_kb, and the limit on "
                 "locked memory is %llu KB",
                 (unsigned long long)limit.rlim_cur / 1024);
    report_remedy("end other profilers, or run ulimit -l 65536 first");
    return true;
}

static bool explain_kernel(const struct host *host)
{
    bool is_old = !host_is_at_least(host, 5, 17);
    if (is_old) {
        report_cause("Linux %s is older than 5.17", host->kernel.release);
        report_remedy("use a newer kernel, or --mode perf");
    }
    if (!host->has_btf) {
        report_cause("there is no BTF in /sys/kernel/btf/vmlinux");
        report_remedy("mount sysfs there, or use a kernel built with CONFIG_DEBUG_INFO_BTF");
    }
    if (host->is_locked_down) {
        report_cause("the kernel's lockdown is \"confidentiality\"");
        report_remedy("boot with lockdown=integrity, or use --mode perf");
    }
    return is_old || !host->has_btf || host->is_locked_down;
}

bool explain_bpf(const struct host *host, const char *refusal)
{
    bool is_explained = !has_power(host, CAP_BPF) || !has_power(host, CAP_PERFMON);
    if (is_explained) {
        report_cause("it needs the capabilities CAP_BPF and CAP_PERFMON");
        advise_capabilities(host, FOR_BPF);
    }
    is_explained |= explain_call(host->bpf, "bpf", "BPF", "CONFIG_BPF_SYSCALL");
    is_explained |= explain_perf_call(host);
    is_explained |= explain_kernel(host);
    return explain_locked_memory(refusal) || is_explained;
}

bool explain_perf(const struct host *host, const char *refusal)
{
    bool is_explained = explain_perf_call(host);
    if (explain_locked_memory(refusal))
        return true;
    if (host->perf_event_paranoid <= 2 || host_grants(host, CAP_SYS_ADMIN))
        return is_explained;
    report_cause("kernel.perf_event_paranoid is %ld", host->perf_event_paranoid);
    report_remedy("on the host: sudo sysctl kernel.perf_event_paranoid=2");
    return true;
}

bool explain_memory(const struct host *host)
{
    if (host->ptrace_scope >= 3) {
        report_cause("kernel.yama.ptrace_scope is 3, which nobody can lower until the next boot");
        report_remedy("set it to 1 in /etc/sysctl.d, and restart the machine");
        return true;
    }
    if (host->ptrace_scope && !(host->capabilities >> CAP_SYS_PTRACE & 1)) {
        report_cause("kernel.yama.ptrace_scope is %ld", host->ptrace_scope);
        advise_capabilities(host, CAPABILITY(SYS_PTRACE));
        report_remedy("or, on the host: sudo sysctl kernel.yama.ptrace_scope=0");
        return true;
    }
    return explain_call(host->process_vm_readv, "process_vm_readv", "SYS_PTRACE",
                        "CONFIG_CROSS_MEMORY_ATTACH");
}

void explain_kernel_names(const struct host *host)
{
    if (host->kptr_restrict >= 2) {
        report_cause("kernel.kptr_restrict is %ld", host->kptr_restrict);
        report_remedy("on the host: sudo sysctl kernel.kptr_restrict=1");
    }
    if (!host_grants(host, CAP_SYSLOG)) {
        report_cause("/proc/kallsyms shows addresses only to CAP_SYSLOG");
        advise_capabilities(host, CAPABILITY(SYSLOG));
    } else if (host->kptr_restrict < 2) {
        report_cause("/proc/kallsyms is missing or masked");
        report_remedy("use a kernel built with CONFIG_KALLSYMS, and leave that file unmasked");
    }
}

void explain_kernel_time(const struct host *host)
{
    report_cause("kernel.perf_event_paranoid is %ld", host->perf_event_paranoid);
    advise_capabilities(host, CAPABILITY(PERFMON) | CAPABILITY(SYSLOG));
}

void explain_pid_namespace(void)
{
    report_cause("this is not the machine's first PID namespace");
    report_remedy("start the container with --pid=host, or the pod with hostPID: true");
}
