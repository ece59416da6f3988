// Copies the current thread's registers, live stack and interpreter frames to the ring buffer.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "observe/interpreter.bpf.h"
#include "observe/stack_plan.h"

enum {
    SMALL_COPY = 4 * COPY_PAGE, // likely to be resident throughout, so tried in one piece
    PID_SLOTS = 8192,
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, PID_SLOTS);
    __type(key, __u32);
    __type(value, __u64);
} seen_pids SEC(".maps");

static __always_inline struct stack_owner stack_owner_of(struct task_struct *task)
{
    return (struct stack_owner){task->mm->start_stack + 8,
                                thread_pointer(task),
                                {task->sas_ss_sp, task->sas_ss_sp + task->sas_ss_size},
                                0};
}

static __always_inline __u64 user_register(struct task_struct *task, int word)
{
    __u64 value;
    bpf_probe_read_kernel(&value, sizeof value, (__u64 *)bpf_task_pt_regs(task) + word);
    return value;
}

// For a task that is off the CPU. The kernel leaves out the scheduler's own frames.
static __always_inline void read_kernel_stack(struct task_struct *task, struct kernel_stack *stack)
{
    long size = bpf_get_task_stack(task, stack->frames, sizeof stack->frames, 0);
    stack->depth = size > 0 ? (__u64)size / 8 : 0;
}

// Global, so that the verifier checks it once and apart from the copying.
__noinline int plan_copies(struct stack_plan *plan)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!plan || !task->mm)
        return 0;
    struct stack_owner owner = stack_owner_of(task);
    plan_stacks(&owner, settings.stack_limit, plan);
    return 0;
}

struct job {
    struct stack_plan plan;
    struct bpf_stack_copy copies[2];
    struct bpf_walked walked;
};

// One for each walker_slot. A chain of calls has 512 bytes of stack, and the walk needs most.
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __type(value, struct job);
} jobs SEC(".maps");

// A page that was never written is not resident and reads as zeros, and the copy goes on past it.
static __always_inline void copy_pages(struct bpf_record *record, const struct job *job, __u64 room)
{
    __u64 first_len = job->copies[0].len, total = first_len + job->copies[1].len;
    __u64 gap = job->copies[1].runtime_addr - first_len - job->copies[0].runtime_addr;
#pragma nounroll
    for (__u64 at = 0; at < room; at += COPY_PAGE) {
        // Signs stand in for comparisons, from which the verifier would learn too much to prune.
        __s64 in_second = (__s64)(first_len - 1 - at) >> 63, done = (__s64)(total - 1 - at) >> 63;
        OPAQUE(in_second);
        OPAQUE(done);
        if (done)
            break;
        __u64 from = job->copies[0].runtime_addr + at + (gap & in_second);
        bpf_probe_read_user(record->bytes + at, COPY_PAGE, (void *)from);
    }
    record->copies[0] = job->copies[0];
    record->copies[1] = job->copies[1];
}

static __always_inline int copy_at_once(struct bpf_record *record, const struct job *job,
                                        __u64 room)
{
    __u64 len = job->plan.own.end - job->plan.own.start;
    OPAQUE(len);
    if (job->copies[1].len || len > room ||
        bpf_probe_read_user(record->bytes, len, (void *)job->plan.own.start))
        return 0;
    record->copies[0] = (struct bpf_stack_copy){job->plan.own.start, len};
    record->copies[1] = (struct bpf_stack_copy){0};
    return 1;
}

/** Why a stack is captured: for a tick, or else for a wait. */
struct occasion {
    void *tick; // the context of its program
    const struct bpf_wait *wait;
    const struct kernel_stack *waited_in;
};

static __always_inline void write_head(struct bpf_record *record, const struct bpf_wait *wait)
{
    record->kind = RECORD_OF_SAMPLE;
    record->time_ns = bpf_ktime_get_ns();
    record->pid = current_pid();
    record->tid = current_tid();
    record->wait = wait ? *wait : (struct bpf_wait){0};
}

static __always_inline void describe(struct occasion occasion, struct bpf_record *record)
{
    write_head(record, occasion.wait);
    bpf_probe_read_kernel(record->regs, sizeof record->regs,
                          (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    struct kernel_stack *kernel = &record->kernel;
    if (occasion.wait) {
        bpf_probe_read_kernel(kernel, sizeof *kernel, occasion.waited_in);
        return;
    }
    long size = 0;
    if (((__s64 *)occasion.tick)[PT_REGS_PC] < 0) // the tick found the thread in the kernel
        size = bpf_get_stack(occasion.tick, kernel->frames, sizeof kernel->frames, 0);
    kernel->depth = size > 0 ? (__u64)size / 8 : 0;
}

// Waking the reader costs more than a sample does, so as a rule it waits until there is a batch.
static __always_inline void submit(struct bpf_record *record, int is_urgent)
{
    __u64 waiting = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
    int wake = is_urgent || waiting >= bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) / 8;
    bpf_ringbuf_submit(record, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

// The reader must ask about a process while it lives, and before its interpreter can be walked.
__noinline int is_first_of_process(void)
{
    __u32 pid = bpf_get_current_pid_tgid() >> 32, slot = pid % PID_SLOTS;
    __u64 *seen = bpf_map_lookup_elem(&seen_pids, &slot);
    if (!seen || *seen == pid)
        return 0;
    *seen = pid;
    return 1;
}

// `room` must be a constant. Writing straight into the ring saves a second copy.
static __always_inline int send(struct occasion occasion, const struct job *job, __u64 room)
{
    struct bpf_record *record = bpf_ringbuf_reserve(&samples, sizeof *record + room, 0);
    if (!record)
        return 0;
    describe(occasion, record);
    record->walked = job->walked;
    if (room > SMALL_COPY || !copy_at_once(record, job, room))
        copy_pages(record, job, room);
    // New code must be named while it is there.
    submit(record, is_first_of_process() | job->walked.has_new_code);
    return 1;
}

// Returns whether the ring had room.
static __always_inline int capture(struct occasion occasion)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 slot = occasion.wait ? WALKER_OF_WAIT : WALKER_OF_TICK;
    struct job *job = bpf_map_lookup_elem(&jobs, &slot);
    if (!job)
        return 0;
    __builtin_memset(job, 0, sizeof *job);
    job->plan.sp = user_register(task, PT_REGS_SP);
    job->plan.go_register = user_register(task, PT_REGS_GO_G);
    plan_copies(&job->plan);

    walk_interpreter(slot, &job->walked);
    job->copies[0] = pages_of(job->plan.own, settings.stack_limit);
    __u64 left = MAX_COPY - job->copies[0].len;
    job->copies[1] =
        pages_of(job->plan.other, left < settings.stack_limit ? left : settings.stack_limit);

    __u64 total = job->copies[0].len + job->copies[1].len;
#define SEND_IF_WITHIN(room)                                                                       \
    if (total <= (room))                                                                           \
    return send(occasion, job, room)
    SEND_IF_WITHIN(2 * COPY_PAGE);
    SEND_IF_WITHIN(4 * COPY_PAGE);
    SEND_IF_WITHIN(8 * COPY_PAGE);
    SEND_IF_WITHIN(16 * COPY_PAGE);
    SEND_IF_WITHIN(32 * COPY_PAGE);
    SEND_IF_WITHIN(64 * COPY_PAGE);
    SEND_IF_WITHIN(128 * COPY_PAGE);
    return send(occasion, job, MAX_COPY);
}
