// Times every wait of the targets, chooses among them by duration, and captures the chosen.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
//
// A wait's length is known when the scheduler picks its thread again, but that thread's memory is
// not mapped yet. So the hook has its own CPU interrupt itself. The interrupt is taken as the
// switch completes: in the thread, which is still in the call where it waited.
#pragma once

#include "observe/capture.bpf.h"
#include "observe/wait_targets.bpf.h"

enum {
    // In the long run a CPU captures this many waits in a period. For each burst beyond that, the
    // length from which a wait is always kept doubles, up to about a second.
    CAPTURES_PER_PERIOD = 3,
    CAPTURES_PER_BURST = 32,
    LONGEST_THRESHOLD_NS = 1500 * 1000 * 1000
};

struct wait_cpu {
    __u64 booked_ns; // the captures so far have used up the allowance until then
    __u64 pc, sp, queued_ns;
    struct bpf_wait chosen; // `ns` is 0 unless it awaits the interrupt
    __u64 length_ns;        // before weighting
    struct kernel_stack kernel;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct wait_cpu);
} wait_cpus SEC(".maps");

// Nobody reads these events. Writing to one makes the kernel raise the interrupt, to wake a reader.
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __type(key, __u32);
    __type(value, __u32);
} wait_bells SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct bpf_wait_losses);
} wait_losses SEC(".maps");

static __always_inline void lose_chosen(struct wait_cpu *cpu)
{
    struct bpf_wait_losses *losses = bpf_map_lookup_elem(&wait_losses, &(__u32){0});
    if (losses) {
        __sync_fetch_and_add(&losses->waits, cpu->chosen.count);
        __sync_fetch_and_add(&losses->wait_ns, cpu->chosen.ns);
    }
    cpu->chosen.ns = 0;
}

static __always_inline __u64 capture_allowance_ns(void)
{
    return settings.period_ns / CAPTURES_PER_PERIOD;
}

// Returns what a wait stands for: itself from the threshold up, and below that the threshold for
// each point that it covers. The threshold depends only on the past, so the mean is `length_ns`.
static __always_inline __u64 weigh(struct waiter *waiter, struct wait_cpu *cpu, __u64 length_ns,
                                   __u64 now_ns)
{
    __u64 burst_ns = CAPTURES_PER_BURST * capture_allowance_ns();
    __u64 doublings = cpu->booked_ns > now_ns ? (cpu->booked_ns - now_ns) / burst_ns : 0;
    __u64 threshold_ns = (__u64)settings.period_ns << doublings, weight_ns = 0;
    if (length_ns >= threshold_ns) {
        weight_ns = length_ns;
    } else {
        __u32 left_ns = (__u32)(length_ns >> doublings);
        for (int i = 0; i < 2 && left_ns > waiter->to_point_ns; i++) {
            left_ns -= waiter->to_point_ns;
            weight_ns += threshold_ns;
            draw_point(waiter);
        }
        waiter->to_point_ns -= left_ns;
    }
    if (weight_ns && 2 * threshold_ns <= LONGEST_THRESHOLD_NS)
        cpu->booked_ns =
            (cpu->booked_ns > now_ns ? cpu->booked_ns : now_ns) + capture_allowance_ns();
    return weight_ns;
}

static __always_inline void end_wait(void *context, struct waiter *waiter, struct task_struct *task,
                                     struct wait_cpu *cpu, __u64 now_ns)
{
    __u64 began_ns = waiter->began_ns, counted_ns = waiter->counted_ns;
    waiter->began_ns = 0;
    int is_known = counted_ns > began_ns;
    __u64 from_ns = is_known ? counted_ns : began_ns;
    if (!began_ns || now_ns <= from_ns)
        return;
    __u64 length_ns = now_ns - from_ns;
    __u64 weight_ns = is_known ? length_ns : weigh(waiter, cpu, length_ns, now_ns);
    if (!weight_ns)
        return;

    cpu->chosen = (struct bpf_wait){
        .began_ns = began_ns,
        .ns = weight_ns,
        .runnable_ns = waiter->is_runnable ? weight_ns : 0,
        .count = is_known ? 0 : (__u32)((weight_ns + length_ns / 2) / length_ns),
        .is_known = is_known,
    };
    cpu->length_ns = length_ns;
    cpu->queued_ns = waiter->queued_ns;
    cpu->pc = user_register(task, PT_REGS_PC);
    cpu->sp = user_register(task, PT_REGS_SP);
    if (!is_known)
        read_kernel_stack(task, &cpu->kernel);
    bpf_perf_event_output(context, &wait_bells, BPF_F_CURRENT_CPU, &(__u32){0}, sizeof(__u32));
}

SEC("tp_btf/sched_switch")
int wait_on_switch(__u64 *arguments)
{
    struct task_struct *from = (void *)arguments[1], *to = (void *)arguments[2];
    struct waiter *leaving = find_waiter(from), *arriving = find_waiter(to);
    if (!leaving) {
        OPAQUE(arriving); // else the two tests become an OR of pointers, which the verifier refuses
        if (!arriving)
            return 0;
    }
    struct wait_cpu *cpu = bpf_map_lookup_elem(&wait_cpus, &(__u32){0});
    if (!cpu)
        return 0;
    if (cpu->chosen.ns)
        lose_chosen(cpu);
    __u64 now_ns = bpf_ktime_get_ns();
    // An exiting thread has been forgotten, and its memory is going.
    if (leaving && !(from->flags & TASK_IS_EXITING))
        begin_wait(leaving, from, now_ns, (__u8)arguments[0] || !from->__state);
    if (arriving)
        end_wait(arguments, arriving, to, cpu, now_ns);
    return 0;
}

// The reader has the stack already, so the record ends after its head.
static __always_inline int send_known(const struct bpf_wait *wait)
{
    struct bpf_record *record =
        bpf_ringbuf_reserve(&samples, __builtin_offsetof(struct bpf_record, regs), 0);
    if (!record)
        return 0;
    write_head(record, wait);
    submit(record, 0);
    return 1;
}

#if defined(__x86_64__)
SEC("raw_tp/irq_work_entry")
#else
SEC("raw_tp/ipi_entry")
#endif
int wait_on_interrupt(void *context)
{
    (void)context;
    struct wait_cpu *cpu = bpf_map_lookup_elem(&wait_cpus, &(__u32){0});
    if (!cpu || !cpu->chosen.ns)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct bpf_wait *wait = &cpu->chosen;
    // The scheduler has only now added up how long the thread was queued after it was woken.
    __u64 queued_ns = time_in_queue(task) - cpu->queued_ns;
    if (queued_ns >= cpu->length_ns)
        wait->runnable_ns = wait->ns;
    else if (!wait->runnable_ns)
        wait->runnable_ns =
            wait->ns == cpu->length_ns ? queued_ns : queued_ns * wait->ns / cpu->length_ns;

    int has_moved =
        user_register(task, PT_REGS_PC) != cpu->pc || user_register(task, PT_REGS_SP) != cpu->sp;
    if (wait->is_known ? send_known(wait)
                       : !has_moved && capture((struct occasion){0, wait, &cpu->kernel}))
        wait->ns = 0;
    else
        lose_chosen(cpu);
    return 0;
}
