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

// Returns an id as the profiler's PID namespace has it.
__noinline int id_in_namespace(int of_process)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct pid *pid = of_process ? task->group_leader->thread_pid : task->thread_pid;
    __u64 numbers = (__u64)pid + bpf_core_field_offset(pid->numbers);
    unsigned levels = pid->level;
    for (unsigned level = 0; level <= MAX_NAMESPACE_LEVEL && level <= levels; level++) {
        struct upid *upid = (void *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(upid, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(upid, nr);
    }
    return 0;
}

static __always_inline __u32 current_pid(void)
{
    return settings.pid_namespace ? (__u32)id_in_namespace(1) : bpf_get_current_pid_tgid() >> 32;
}

static __always_inline __u32 current_tid(void)
{
    return settings.pid_namespace ? (__u32)id_in_namespace(0) : (__u32)bpf_get_current_pid_tgid();
}
