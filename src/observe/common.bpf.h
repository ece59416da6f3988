// What all parts of the BPF program use.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "observe/bpf_record.h"
#include "observe/kernel_types.bpf.h"

// Hides a value from the optimiser, which would otherwise undo what the verifier needs to see.
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

enum {
    MAX_NAMESPACE_LEVEL = 32
};

const volatile struct bpf_settings settings;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

static __always_inline __u64 thread_pointer(struct task_struct *task)
{
#if defined(__x86_64__)
    return task->thread.fsbase;
#else
    return task->thread.uw.tp_value;
#endif
}

// Returns the id in the profiler's PID namespace of the struct pid at an address, or 0.
__noinline int id_in_namespace(__u64 address)
{
    struct pid *pid = (void *)address;
    __u64 numbers = address + bpf_core_field_offset(pid->numbers);
    unsigned levels = BPF_CORE_READ(pid, level);
    for (unsigned level = 0; level <= MAX_NAMESPACE_LEVEL && level <= levels; level++) {
        struct upid *upid = (void *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(upid, nr);
    }
    return 0;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
    if (!settings.pid_namespace)
        return (__u32)BPF_CORE_READ(task, tgid);
    return (__u32)id_in_namespace((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
    if (!settings.pid_namespace)
        return (__u32)BPF_CORE_READ(task, pid);
    return (__u32)id_in_namespace((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 current_pid(void)
{
    return settings.pid_namespace ? pid_of(bpf_get_current_task_btf())
                                  : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void)
{
    return settings.pid_namespace ? tid_of(bpf_get_current_task_btf())
                                  : (__u32)bpf_get_current_pid_tgid();
}
