// Works out which memory holds a thread's live stacks. It is compiled twice: into the BPF program,
// for the current thread, and for reading a waiting thread from outside.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "observe/bpf_record.h"

#define PLAN_INLINE static inline __attribute__((always_inline))

enum {
    RED_ZONE = 128,
    GOROUTINE_STACK_ALIGNMENT = 2048, // the bounds of a thread's own stack are only Go's guess
};

struct range {
    __u64 start, end;
};

/** What the kernel knows of a thread's stacks. */
struct stack_owner {
    __u64 main_top, thread_pointer;
    struct range alternate; // for signal handlers
    __u32 tid;              // only outside BPF
};

#ifdef __bpf__

PLAN_INLINE int stack_read(const struct stack_owner *owner, __u64 runtime_addr, void *out,
                           __u32 len)
{
    (void)owner;
    return !bpf_probe_read_user(out, len, (void *)runtime_addr);
}

static long note_end(struct task_struct *task, struct vm_area_struct *vma, __u64 *end)
{
    (void)task;
    *end = vma->vm_end;
    return 0;
}

PLAN_INLINE __u64 end_of_mapping(__u64 runtime_addr, __u64 guess)
{
    bpf_find_vma(bpf_get_current_task_btf(), runtime_addr, note_end, &guess, 0);
    return guess;
}

#else

/** Returns 0 on failure, and zeroes `out`. */
int stack_read(const struct stack_owner *owner, __u64 runtime_addr, void *out, __u32 len);

// A read from outside stops by itself where the memory ends.
PLAN_INLINE __u64 end_of_mapping(__u64 runtime_addr, __u64 guess)
{
    (void)runtime_addr;
    return guess;
}

#endif

PLAN_INLINE __u64 read_word(const struct stack_owner *owner, __u64 address)
{
    __u64 word;
    stack_read(owner, address, &word, sizeof word);
    return word;
}

PLAN_INLINE int contains(struct range range, __u64 address)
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

PLAN_INLINE int read_goroutine(const struct stack_owner *owner, __u64 address, struct goroutine *g)
{
    if (address % 8 || address < 0x10000 || address >> 56 ||
        !stack_read(owner, address, g, sizeof *g))
        return 0;
    if (g->stack.start >= g->stack.end || (g->stack.end - g->stack.start) >> 31 || !g->thread)
        return 0;
    return read_word(owner, read_word(owner, g->thread) +
                                __builtin_offsetof(struct goroutine, thread)) == g->thread;
}

// Returns the stack of the goroutine for which this thread runs elsewhere: on its scheduler's
// stack, in C, or in a signal handler. Where `m` points to it differs between Go versions.
PLAN_INLINE struct range find_left_goroutine(const struct stack_owner *owner, __u64 thread,
                                             __u64 sp)
{
    enum {
        FIRST_CANDIDATE = 176,
        CANDIDATES = 4,
        WHOLE_STACK = 32 * 1024
    };
    for (int i = 0; i < CANDIDATES; i++) {
        struct goroutine g;
        if (!read_goroutine(owner, read_word(owner, thread + FIRST_CANDIDATE + 8 * i), &g) ||
            g.thread != thread || contains(g.stack, sp))
            continue;
        // `parked_sp` is stale during a vdso call or a signal, so a small stack is taken whole.
        if (g.stack.end - g.stack.start > WHOLE_STACK && contains(g.stack, g.parked_sp))
            g.stack.start = g.parked_sp - RED_ZONE;
        return g.stack;
    }
    return (struct range){0};
}

// Returns an address at or above the top of the stack that holds `sp`, as near as we can tell.
PLAN_INLINE __u64 find_top(const struct stack_owner *owner, __u64 sp, __u64 limit)
{
    // The main thread's stack ends where its arguments begin. Other threads keep their own data
    // above theirs. That spares the lookup, which fails while another thread maps memory.
    if (owner->main_top - sp <= limit)
        return owner->main_top;
    if (owner->thread_pointer - sp <= limit)
        return owner->thread_pointer;
    return end_of_mapping(sp, sp + limit);
}

// Returns the sp that a signal interrupted, from the first frame on an alternate stack. That frame
// describes the stack itself, and lies below register state whose size varies.
PLAN_INLINE __u64 find_interrupted_sp(const struct stack_owner *owner)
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
    struct range alternate = owner->alternate;
    __u64 top = alternate.end & ~15ul;
    for (__u64 below = 16; below < LARGEST_FRAME; below += 16) {
        struct {
            __u64 start, flags, size;
        } field;
        stack_read(owner, top - below, &field, sizeof field);
        if (!((field.start ^ alternate.start) | (field.size ^ (alternate.end - alternate.start))))
            return read_word(owner, top - below + STACK_FIELD_TO_SP);
    }
    return 0;
}

/** Set the first two fields, and zero the others. */
struct stack_plan {
    __u64 sp, go_register;
    struct range own, other;
};

// A stack is mostly too long because of one huge frame, whose inside no step reads. So a quarter of
// the copy goes to the root end, where the walk then comes out.
PLAN_INLINE void plan_both_ends(const struct stack_owner *owner, __u64 limit,
                                struct stack_plan *plan)
{
    enum {
        LARGEST_STACK = 64 << 20
    };
    __u64 top =
        owner->main_top - plan->sp <= LARGEST_STACK ? owner->main_top : owner->thread_pointer;
    if (plan->other.end || plan->own.end - plan->own.start <= limit || top - plan->sp <= limit ||
        top - plan->sp > LARGEST_STACK)
        return;
    // Each is rounded out to pages.
    plan->own.end = plan->own.start + limit / 4 * 3 - COPY_PAGE;
    plan->other = (struct range){top - limit / 4 + COPY_PAGE, top};
}

PLAN_INLINE void plan_stacks(const struct stack_owner *owner, __u64 limit, struct stack_plan *plan)
{
    __u64 sp = plan->sp;
    plan->own.start = sp - RED_ZONE;

    struct goroutine g;
    int is_go = read_goroutine(owner, plan->go_register, &g);
#if defined(__x86_64__) // assembly and C reuse the register, but Go also keeps `g` in TLS
    if (!is_go && owner->thread_pointer)
        is_go = read_goroutine(owner, read_word(owner, owner->thread_pointer - 8), &g);
#endif
    if (is_go)
        plan->other = find_left_goroutine(owner, g.thread, sp);

    if (contains(owner->alternate, sp)) {
        plan->own.end = owner->alternate.end;
        sp = find_interrupted_sp(owner);
        if (sp && !contains(plan->other, sp))
            plan->other = (struct range){sp - RED_ZONE, find_top(owner, sp, limit)};
    } else if (is_go && contains(g.stack, sp) && g.stack.end % GOROUTINE_STACK_ALIGNMENT == 0) {
        plan->own.end = g.stack.end;
    } else {
        plan->own.end = find_top(owner, sp, limit);
        plan_both_ends(owner, limit, plan);
    }
}

// Returns the whole pages that hold a range, or the leaf end of it if it is too long.
PLAN_INLINE struct bpf_stack_copy pages_of(struct range range, __u64 room)
{
    __u64 start = range.start & -(__u64)COPY_PAGE;
    __u64 len = range.end > range.start ? (range.end - start + COPY_PAGE - 1) & -COPY_PAGE : 0;
    return (struct bpf_stack_copy){start, len < room ? len : room};
}
