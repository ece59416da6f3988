// Finds the waits that are still going on, in two passes over the tasks. The first describes each
// such thread, once in its wait. The reader then reads its stack. The second lists those that have
// not run meanwhile, whose stacks were therefore good, and leaves their time so far to the reader.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "observe/capture.bpf.h"
#include "observe/wait_targets.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct bpf_sleeper);
} wait_scratch SEC(".maps");

static __always_inline int is_off_cpu(struct task_struct *task)
{
    if (task->flags & TASK_IS_EXITING)
        return 0;
    // The field is an int or a byte, by the kernel's version, and this way of reading takes either.
    return !bpf_core_field_exists(task->on_cpu) || !BPF_CORE_READ_BITFIELD(task, on_cpu);
}

// Returns the task's waiter, after giving it one or taking it away if it has come or gone.
static __always_inline struct waiter *review(struct task_struct *task,
                                             const struct bpf_wait_control *control)
{
    struct waiter *waiter = find_waiter(task);
    if (!control->adopts || (waiter && control->scope != WAITS_OF_CGROUP))
        return waiter;
    if (is_in_scope(as_number(task)))
        return waiter ? waiter : adopt(task);
    if (waiter)
        bpf_task_storage_delete(&wait_targets, task);
    return 0;
}

SEC("iter/task")
int wait_describe(struct bpf_iter__task *visit)
{
    struct task_struct *task = visit->task;
    const struct bpf_wait_control *control = find_control();
    struct waiter *waiter = task && control ? review(task, control) : 0;
    if (!waiter || !is_off_cpu(task))
        return 0;
    __u64 began_ns = waiter->began_ns;
    if (!began_ns) { // it was waiting before we came
        begin_wait(waiter, task, bpf_ktime_get_ns(), !task->__state);
        return 0;
    }
    struct bpf_sleeper *sleeper = bpf_map_lookup_elem(&wait_scratch, &(__u32){0});
    if (!sleeper || began_ns > control->asleep_by_ns || began_ns == waiter->described_ns)
        return 0;
    sleeper->began_ns = began_ns;
    sleeper->pid = pid_of(task);
    sleeper->owner = stack_owner_of(task);
    sleeper->owner.tid = tid_of(task);
    bpf_probe_read_kernel(sleeper->regs, sizeof sleeper->regs, (void *)bpf_task_pt_regs(task));
    read_kernel_stack(task, &sleeper->kernel);
    // When the reader's buffer is full the write fails, and the task is visited again.
    if (!bpf_seq_write(visit->meta->seq, sleeper, sizeof *sleeper))
        waiter->described_ns = began_ns;
    return 0;
}

SEC("iter/task")
int wait_confirm(struct bpf_iter__task *visit)
{
    struct task_struct *task = visit->task;
    struct waiter *waiter = task ? find_waiter(task) : 0;
    if (!waiter)
        return 0;
    // The clock is read first, so that this time is before the start of any later wait.
    struct bpf_still_asleep asleep = {.until_ns = bpf_ktime_get_ns()};
    asleep.began_ns = waiter->began_ns;
    if (!asleep.began_ns || asleep.began_ns != waiter->described_ns || !is_off_cpu(task))
        return 0;
    asleep.tid = tid_of(task);
    asleep.is_runnable = waiter->is_runnable;
    if (!bpf_seq_write(visit->meta->seq, &asleep, sizeof asleep))
        waiter->counted_ns = asleep.until_ns;
    return 0;
}
