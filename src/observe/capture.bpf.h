// Copies the current thread's registers, live stack and interpreter frames to the ring buffer.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "observe/interpreter.bpf.h"

enum {
    RED_ZONE = 128,
    SMALL_COPY = 4 * COPY_PAGE,       // likely to be resident throughout, so tried in one piece
    GOROUTINE_STACK_ALIGNMENT = 2048, // the bounds of a thread's own stack are only Go's guess
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} lost SEC(".maps");

struct range {
    __u64 start, end;
};

static __always_inline __u64 read_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (void *)address);
    return word;
}

static __always_inline int contains(struct range range, __u64 address)
{
    return address >= range.start && address < range.end;
}

// The start of Go's `g`, which describes a goroutine.
struct goroutine {
    struct range stack;
    __u64 unused[4];
    __u64 thread; // Go's `m`, whose first word points to the scheduler's own goroutine
    __u64 parked_sp;
};

static __always_inline int read_goroutine(__u64 address, struct goroutine *g)
{
    if (address % 8 || address < 0x10000 || address >> 56 ||
        bpf_probe_read_user(g, sizeof *g, (void *)address))
        return 0;
    if (g->stack.start >= g->stack.end || (g->stack.end - g->stack.start) >> 31 || !g->thread)
        return 0;
    return read_word(read_word(g->thread) + __builtin_offsetof(struct goroutine, thread)) ==
           g->thread;
}

// Returns the stack of the goroutine for which this thread runs elsewhere: on its scheduler's
// stack, in C, or in a signal handler. Where `m` points to it differs between Go versions.
static __always_inline struct range find_left_goroutine(__u64 thread, __u64 sp)
{
    enum {
        FIRST_CANDIDATE = 176,
        CANDIDATES = 4,
        WHOLE_STACK = 32 * 1024
    };
    for (int i = 0; i < CANDIDATES; i++) {
        struct goroutine g;
        if (!read_goroutine(read_word(thread + FIRST_CANDIDATE + 8 * i), &g) ||
            g.thread != thread || contains(g.stack, sp))
            continue;
        // `parked_sp` is stale during a vdso call or a signal, so a small stack is taken whole.
        if (g.stack.end - g.stack.start > WHOLE_STACK && contains(g.stack, g.parked_sp))
            g.stack.start = g.parked_sp - RED_ZONE;
        return g.stack;
    }
    return (struct range){0};
}

static long note_end(struct task_struct *task, struct vm_area_struct *vma, __u64 *end)
{
    (void)task;
    *end = vma->vm_end;
    return 0;
}

// Returns an address at or above the top of the stack that holds `sp`, as near as we can tell.
static __always_inline __u64 find_top(struct task_struct *task, __u64 sp)
{
    // The main thread's stack ends where its arguments begin. Other threads keep their own data
    // above theirs. That spares the lookup, which fails while another thread maps memory.
    __u64 top = task->mm->start_stack + 8;
    if (top - sp <= settings.stack_limit)
        return top;
    top = thread_pointer(task);
    if (top - sp <= settings.stack_limit)
        return top;
    top = sp + settings.stack_limit;
    bpf_find_vma(task, sp, note_end, &top, 0);
    return top;
}

// Returns the sp that a signal interrupted, from the first frame on an alternate stack. That frame
// describes the stack itself, and lies below register state whose size varies.
static __always_inline __u64 find_interrupted_sp(struct range alternate)
{
#if defined(__x86_64__)
    enum {
        STACK_FIELD_TO_SP = 144
    };
#else
    enum {
        STACK_FIELD_TO_SP = 416
    };
#endif
    enum {
        LARGEST_FRAME = 16 * 1024
    };
    __u64 top = alternate.end & ~15ul;
    for (__u64 below = 16; below < LARGEST_FRAME; below += 16) {
        struct {
            __u64 start, flags, size;
        } field;
        bpf_probe_read_user(&field, sizeof field, (void *)(top - below));
        if (!((field.start ^ alternate.start) | (field.size ^ (alternate.end - alternate.start))))
            return read_word(top - below + STACK_FIELD_TO_SP);
    }
    return 0;
}

struct plan {
    __u64 sp, go_register;
    struct range own, other;
};

// Global, so that the verifier checks it once and apart from the copying.
__noinline int plan_copies(struct plan *plan)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!plan || !task->mm)
        return 0;
    __u64 sp = plan->sp;
    plan->own.start = sp - RED_ZONE;

    struct goroutine g;
    int is_go = read_goroutine(plan->go_register, &g);
#if defined(__x86_64__) // assembly and C reuse the register, but Go also keeps `g` in TLS
    if (!is_go && thread_pointer(task))
        is_go = read_goroutine(read_word(thread_pointer(task) - 8), &g);
#endif
    if (is_go)
        plan->other = find_left_goroutine(g.thread, sp);

    struct range alternate = {task->sas_ss_sp, task->sas_ss_sp + task->sas_ss_size};
    if (contains(alternate, sp)) {
        plan->own.end = alternate.end;
        sp = find_interrupted_sp(alternate);
        if (sp && !contains(plan->other, sp))
            plan->other = (struct range){sp - RED_ZONE, find_top(task, sp)};
    } else if (is_go && contains(g.stack, sp) && g.stack.end % GOROUTINE_STACK_ALIGNMENT == 0) {
        plan->own.end = g.stack.end;
    } else {
        plan->own.end = find_top(task, sp);
    }
    return 0;
}

// Returns the whole pages that hold a range, or the leaf end of it if it is too long.
static __always_inline struct bpf_stack_copy pages_of(struct range range, __u64 room)
{
    __u64 start = range.start & -(__u64)COPY_PAGE;
    __u64 len = range.end > range.start ? (range.end - start + COPY_PAGE - 1) & -COPY_PAGE : 0;
    return (struct bpf_stack_copy){start, len < room ? len : room};
}

struct job {
    struct range own;
    struct bpf_stack_copy copies[2];
    struct bpf_walked walked;
};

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
    __u64 len = job->own.end - job->own.start;
    OPAQUE(len);
    if (job->copies[1].len || len > room ||
        bpf_probe_read_user(record->bytes, len, (void *)job->own.start))
        return 0;
    record->copies[0] = (struct bpf_stack_copy){job->own.start, len};
    record->copies[1] = (struct bpf_stack_copy){0};
    return 1;
}

static __always_inline void describe(void *context, struct bpf_record *record)
{
    record->kind = RECORD_OF_SAMPLE;
    record->time_ns = bpf_ktime_get_ns();
    record->pid = current_pid();
    record->tid = current_tid();
    bpf_probe_read_kernel(record->regs, sizeof record->regs,
                          (void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
    long size = 0;
    if (((__s64 *)context)[PT_REGS_PC] < 0) // the tick found the thread in the kernel
        size = bpf_get_stack(context, record->kernel_frames, sizeof record->kernel_frames, 0);
    record->kernel_depth = size > 0 ? (__u64)size / 8 : 0;
}

// `room` must be a constant. Writing straight into the ring saves a second copy.
static __always_inline int send(void *context, const struct job *job, __u64 room)
{
    struct bpf_record *record = bpf_ringbuf_reserve(&samples, sizeof *record + room, 0);
    if (!record) {
        __u64 *count = bpf_map_lookup_elem(&lost, &(__u32){0});
        if (count)
            __sync_fetch_and_add(count, 1);
        return 0;
    }
    describe(context, record);
    record->walked = job->walked;
    if (room > SMALL_COPY || !copy_at_once(record, job, room))
        copy_pages(record, job, room);

    // Waking the reader costs more than a sample does, so it waits until there is a batch. But new
    // interpreted code must be named while it is there.
    __u64 waiting = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
    int wake =
        job->walked.has_new_code || waiting >= bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) / 8;
    bpf_ringbuf_submit(record, wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return 0;
}

static __always_inline int capture(void *context)
{
    __u64 *regs = (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf());
    struct plan plan = {0};
    bpf_probe_read_kernel(&plan.sp, 8, regs + PT_REGS_SP);
    bpf_probe_read_kernel(&plan.go_register, 8, regs + PT_REGS_GO_G);
    plan_copies(&plan);

    struct job job = {.own = plan.own};
    walk_interpreter(WALKER_OF_TICK, &job.walked);
    job.copies[0] = pages_of(plan.own, settings.stack_limit);
    __u64 left = MAX_COPY - job.copies[0].len;
    job.copies[1] = pages_of(plan.other, left < settings.stack_limit ? left : settings.stack_limit);

    __u64 total = job.copies[0].len + job.copies[1].len;
#define SEND_IF_WITHIN(room)                                                                       \
    if (total <= (room))                                                                           \
    return send(context, &job, room)
    SEND_IF_WITHIN(2 * COPY_PAGE);
    SEND_IF_WITHIN(4 * COPY_PAGE);
    SEND_IF_WITHIN(8 * COPY_PAGE);
    SEND_IF_WITHIN(16 * COPY_PAGE);
    SEND_IF_WITHIN(32 * COPY_PAGE);
    SEND_IF_WITHIN(64 * COPY_PAGE);
    SEND_IF_WITHIN(128 * COPY_PAGE);
    return send(context, &job, MAX_COPY);
}
