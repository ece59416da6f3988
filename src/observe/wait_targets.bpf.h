// Marks the threads whose waits are wanted. The mark is storage in the task, which dies with it and
// belongs to this profiler alone; for every other task the scheduler's hook only fails to find it.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "observe/common.bpf.h"
#include "observe/wait_record.h"

enum {
    TASK_IS_EXITING = 0x4,
    TASK_IS_KERNEL_THREAD = 0x200000,
    MAX_ANCESTORS = 64
};

struct waiter {
    __u64 began_ns;  // when it left the CPU; 0 while it runs
    __u64 queued_ns; // its lifetime's wait in the scheduler's queue, at that moment
    __u32 is_runnable;

    // Short waits are laid end to end, and one point is drawn in each period of that line.
    __u32 to_point_ns, after_point_ns;

    // Written only by surveys.
    __u64 described_ns; // `began_ns` of the wait that was last described
    __u64 counted_ns;   // if later than `began_ns`, the reader has this wait up to here
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct waiter);
} wait_targets SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct bpf_wait_control);
} wait_control SEC(".maps");

static __always_inline const struct bpf_wait_control *find_control(void)
{
    return bpf_map_lookup_elem(&wait_control, &(__u32){0});
}

static __always_inline struct waiter *find_waiter(struct task_struct *task)
{
    return bpf_task_storage_get(&wait_targets, task, 0, 0);
}

static __always_inline __u64 time_in_queue(struct task_struct *task)
{
    return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

// It goes by the hierarchy that perf events use, so that waits and CPU time have the same threads.
static __always_inline int is_in_cgroup(struct task_struct *task, __u64 cgroup_id)
{
    if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, perf_event_cgrp_id))
        return 0;
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    __u64 slot = (__u64)set + bpf_core_field_offset(set->subsys) +
                 sizeof(void *) * bpf_core_enum_value(enum cgroup_subsys_id, perf_event_cgrp_id);
    struct cgroup_subsys_state *state;
    bpf_probe_read_kernel(&state, sizeof(void *), (void *)slot);
    for (int i = 0; state && i < MAX_ANCESTORS; i++, state = BPF_CORE_READ(state, parent))
        if (BPF_CORE_READ(state, cgroup, kn, id) == cgroup_id)
            return 1;
    return 0;
}

static __always_inline int is_in_family(struct task_struct *task,
                                        const struct bpf_wait_control *control)
{
    for (int i = 0; i < MAX_ANCESTORS; i++, task = BPF_CORE_READ(task, real_parent)) {
        __u32 pid = pid_of(task);
        if (pid == control->pid)
            return 1;
        if (!pid || pid == control->own_pid || !control->with_subprocesses)
            break;
    }
    return 0;
}

// Global, so that the verifier checks its loops once.
__noinline int is_in_scope(__u64 task_address)
{
    struct task_struct *task = (void *)task_address;
    const struct bpf_wait_control *control = find_control();
    __u32 pid = pid_of(task);
    if (!control || !pid || pid == control->own_pid ||
        BPF_CORE_READ(task, flags) & (TASK_IS_KERNEL_THREAD | TASK_IS_EXITING))
        return 0;
    if (control->scope == WAITS_OF_PROCESS)
        return is_in_family(task, control);
    return control->scope == WAITS_OF_MACHINE || is_in_cgroup(task, control->cgroup_id);
}

// The verifier lets only a plain number into a global function.
static __always_inline __u64 as_number(const void *pointer)
{
    __u64 number;
    bpf_probe_read_kernel(&number, sizeof number, &pointer);
    return number;
}

static __always_inline void draw_point(struct waiter *waiter)
{
    __u32 offset_ns = (__u32)((__u64)bpf_get_prandom_u32() * settings.period_ns >> 32);
    waiter->to_point_ns = waiter->after_point_ns + offset_ns;
    waiter->after_point_ns = settings.period_ns - offset_ns;
}

// It allocates, which is why the scheduler's hook, under the scheduler's lock, never does this.
static __always_inline struct waiter *adopt(struct task_struct *task)
{
    struct waiter fresh = {0};
    draw_point(&fresh);
    return bpf_task_storage_get(&wait_targets, task, &fresh, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

static __always_inline void begin_wait(struct waiter *waiter, struct task_struct *task,
                                       __u64 now_ns, __u32 is_runnable)
{
    waiter->queued_ns = time_in_queue(task);
    waiter->is_runnable = is_runnable;
    waiter->began_ns = now_ns;
}

SEC("tp_btf/task_newtask")
int wait_on_new_task(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0], *parent = bpf_get_current_task_btf();
    const struct bpf_wait_control *control = find_control();
    if (!control)
        return 0;
    if (control->scope == WAITS_OF_PROCESS
            ? !find_waiter(parent) || (task->tgid != parent->tgid && !control->with_subprocesses)
            : !is_in_scope(as_number(task)))
        return 0;
    struct waiter *waiter = adopt(task);
    if (waiter)
        begin_wait(waiter, task, bpf_ktime_get_ns(), 1);
    return 0;
}

// This is where a held child begins, and most processes that are moved into a cgroup.
SEC("tp_btf/sched_process_exec")
int wait_on_exec(void *context)
{
    (void)context;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct bpf_wait_control *control = find_control();
    if (!control)
        return 0;
    if (control->scope == WAITS_OF_PROCESS ? current_pid() == control->pid
                                           : is_in_scope(as_number(task)))
        adopt(task);
    else if (control->scope == WAITS_OF_CGROUP)
        bpf_task_storage_delete(&wait_targets, task);
    return 0;
}
