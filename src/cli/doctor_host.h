// The facts about this host, and about our rights on it, that decide which modes work.
#pragma once

#include <linux/capability.h>
#include <sys/utsname.h>

#include "base/macros.h"

enum call_access {
    CALL_REACHED,
    CALL_FILTERED, // by seccomp
    CALL_ABSENT    // from this kernel
};

struct host {
    struct utsname kernel;
    bool has_btf, is_locked_down;
    bool hides_kernel_names;
    long perf_event_paranoid, ptrace_scope, kptr_restrict; // 0 where there is no such setting

    uint64_t capabilities;
    bool is_in_user_namespace, is_in_pid_namespace;
    bool is_confined; // sudo would not give every capability, as in a container
    enum call_access bpf, perf_event_open, process_vm_readv;
};

void host_survey(struct host *out);

bool host_is_at_least(const struct host *host, int major, int minor);

/** Whether we have a capability for the whole machine, as opposed to in a user namespace. */
static inline bool host_grants(const struct host *host, int capability)
{
    return !host->is_in_user_namespace && (host->capabilities >> capability & 1);
}
