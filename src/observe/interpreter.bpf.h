// Walks the current thread's interpreter frames, if its process has a plan, and sends them.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
//
// Each language's steps are global functions, which the verifier checks once and on their own.
#pragma once

#include "observe/common.bpf.h"
#include "runtime/walk.h"

enum {
    SEEN_SLOTS = 1 << 15,
    KEPT_ENTRIES = 2048,
    KEPT_PER_AGE = KEPT_ENTRIES / 4,
    AGE_MASK = 0xff,
#if defined(__x86_64__)
    PT_REGS_POSITION = 0
#else
    PT_REGS_POSITION = 28
#endif
};

// Before Linux 6.1, the program of a perf event may use only maps that are allocated in advance.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 8192);
    __type(key, __u32); // a pid
    __type(value, struct walk_plan);
} plans SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, __u32);   // a tid
    __type(value, __u64); // what the last seek found for it
} known_threads SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, KEPT_ENTRIES);
    __type(key, struct bpf_kept_key);
    __type(value, struct kept_texts);
} kept_texts SEC(".maps");

// Hashes of the code that has been sent. One that is pushed out only causes a needless wake-up. The
// low bits tell how much had been kept by then: texts are looked up only before they could be lost.
static __u32 seen_code[SEEN_SLOTS];
static __u32 kept_count;

#define DEFINE_STEPS(name, id)                                                                     \
    __noinline int seek_in_##name(const struct walk_plan *plan, struct walk *walk)                 \
    {                                                                                              \
        return plan && walk ? (int)name##_seek(&plan->name, walk) : WALK_END;                      \
    }                                                                                              \
    __noinline int begin_in_##name(const struct walk_plan *plan, struct walk *walk)                \
    {                                                                                              \
        return plan && walk ? (int)name##_begin(&plan->name, walk) : WALK_END;                     \
    }                                                                                              \
    __noinline int step_in_##name(const struct walk_plan *plan, struct walk *walk,                 \
                                  struct runtime_frame *frame)                                     \
    {                                                                                              \
        return plan && walk && frame ? (int)name##_step(&plan->name, walk, frame) : WALK_END;      \
    }
EACH_LANGUAGE(DEFINE_STEPS)

/** The state of a walk. The BPF stack has no room for it. */
struct walker {
    struct walk walk;
    struct bpf_walked walked;
    __u32 slot; // its own key in `walkers`
    __u32 pid;
    struct kept_texts kept;
    struct bpf_frame_chunk chunk;
};

// A tick may interrupt a walk that is made for a wait, so each has its own.
enum walker_slot {
    WALKER_OF_TICK,
    WALKER_OF_WAIT
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __type(value, struct walker);
} walkers SEC(".maps");

__noinline int seek_once(const struct walk_plan *plan, struct walker *walker)
{
    if (!plan || !walker)
        return WALK_END;
#define CALL(name, id) plan->language == (id) ? seek_in_##name(plan, &walker->walk):
    return walker->walked.ending = EACH_LANGUAGE(CALL) WALK_END;
#undef CALL
}

// Returns whether the frame's texts, if it has any, are in the map now.
__noinline int keep_texts(struct walker *walker, const struct runtime_frame *frame)
{
    if (!walker || !frame)
        return 0;
    const __u64 *texts = walker->walk.texts;
    struct bpf_kept_key key = {frame->code, frame->owner, frame->check, walker->pid};
    if (!(texts[0] | texts[1] | texts[2]) || bpf_map_lookup_elem(&kept_texts, &key))
        return 1;
    for (int i = 0; i < KEPT_TEXTS; i++) {
        walker->kept.text[i][0] = 0;
        if (texts[i] &&
            bpf_probe_read_user_str(walker->kept.text[i], KEPT_TEXT_SIZE, (void *)texts[i]) < 0)
            return 0;
    }
    kept_count++;
    // Linux 6.1 takes no key or value from behind a global function's argument.
    __u32 slot = walker->slot;
    const struct walker *in_map = bpf_map_lookup_elem(&walkers, &slot);
    return in_map && !bpf_map_update_elem(&kept_texts, &key, &in_map->kept, BPF_ANY);
}

static __always_inline void note_code(struct walker *walker, const struct runtime_frame *frame)
{
    __u64 mixed = frame->code ^ frame->owner << 16 ^ (__u64)(frame->check ^ walker->pid) << 32;
    mixed = (mixed ^ mixed >> 29) * 0x9e3779b97f4a7c15;
    __u32 *slot = &seen_code[mixed >> 49 & (SEEN_SLOTS - 1)];
    __u32 mark = ((__u32)(mixed >> 17) & ~AGE_MASK) | (kept_count / KEPT_PER_AGE & AGE_MASK);
    if (*slot == mark)
        return;
    walker->walked.has_new_code |= (*slot ^ mark) > AGE_MASK;
    // The wrong age brings another try, without another wake-up.
    *slot = keep_texts(walker, frame) ? mark : mark ^ (AGE_MASK + 1) / 2;
}

// The reader notices a chunk that the ring had no room for, and counts the sample as lost.
static __always_inline void send_chunk(struct walker *walker)
{
    struct bpf_frame_chunk *chunk = &walker->chunk;
    __u64 count = chunk->count;
    OPAQUE(count);
    if (count > CHUNK_FRAMES)
        return;
    chunk->first = (__u16)walker->walked.depth;
    __u64 len = __builtin_offsetof(struct bpf_frame_chunk, frames) + count * sizeof *chunk->frames;
    bpf_ringbuf_output(&samples, chunk, len, BPF_RB_NO_WAKEUP);
    walker->walked.depth += count;
    chunk->count = 0;
}

// Returns whether the walk is over.
__noinline int step_once(const struct walk_plan *plan, struct walker *walker)
{
    if (!plan || !walker)
        return 1;
    __u64 count = walker->chunk.count;
    OPAQUE(count);
    if (count >= CHUNK_FRAMES || walker->walked.depth >= MAX_RUNTIME_FRAMES)
        return 1;
    struct runtime_frame *frame = &walker->chunk.frames[count];
    *frame = (struct runtime_frame){0};
    __builtin_memset(walker->walk.texts, 0, sizeof walker->walk.texts);
#define CALL(name, id) plan->language == (id) ? step_in_##name(plan, &walker->walk, frame):
    int result = EACH_LANGUAGE(CALL) WALK_END;
#undef CALL
    if (result == WALK_END || result == WALK_BROKEN) {
        walker->walked.ending = (__u16)result;
        return 1;
    }
    if (result == WALK_FOUND) {
        if (!(frame->flags & RUNTIME_FRAME_IS_HIDDEN))
            note_code(walker, frame);
        if (++walker->chunk.count == CHUNK_FRAMES)
            send_chunk(walker);
    }
    return 0;
}

struct walk_loop {
    const struct walk_plan *plan;
    struct walker *walker;
};

static long seek_until_known(__u32 index, const struct walk_loop *loop)
{
    (void)index;
    return seek_once(loop->plan, loop->walker) != WALK_AGAIN;
}

static long step_until_over(__u32 index, const struct walk_loop *loop)
{
    (void)index;
    return step_once(loop->plan, loop->walker) != 0;
}

// Returns an id as the task's own PID namespace has it. `pid` must come from BPF_CORE_READ(), as
// the verifier allows no variable offset from a pointer whose type it knows.
static __always_inline __u32 innermost_id(struct pid *pid)
{
    __u64 numbers = (__u64)pid + bpf_core_field_offset(pid->numbers);
    __u64 level = BPF_CORE_READ(pid, level);
    struct upid *upid = (void *)(numbers + level * bpf_core_type_size(struct upid));
    return (__u32)BPF_CORE_READ(upid, nr);
}

// Leaves only what the walk was given.
static __always_inline void reset_walk(struct walk *walk)
{
    __builtin_memset(&walk->holds_lock, 0,
                     __builtin_offsetof(struct walk, windows) -
                         __builtin_offsetof(struct walk, holds_lock));
    walk->windows[0].start = walk->windows[0].end = 0;
    walk->windows[1].start = walk->windows[1].end = 0;
}

static __always_inline int find_thread(struct walk_loop *loop, __u32 tid)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct walk *walk = &loop->walker->walk;
    const __u64 *known = bpf_map_lookup_elem(&known_threads, &tid);
    __u64 guess = known ? *known : 0;
    reset_walk(walk);
    walk->thread = guess;
    walk->thread_pointer = thread_pointer(task);
    walk->tid = innermost_id(BPF_CORE_READ(task, thread_pid));
    walk->pid = innermost_id(BPF_CORE_READ(task, group_leader, thread_pid));
    bpf_loop(MAX_SEEK_STEPS, seek_until_known, loop, 0);
    if (loop->walker->walked.ending != WALK_FOUND)
        return 0;
    if (walk->thread != guess)
        bpf_map_update_elem(&known_threads, &tid, &walk->thread, BPF_ANY);
    reset_walk(walk);
    return 1;
}

/** Leaves `out` as it is unless an interpreter knows the thread. `slot` is an enum walker_slot. */
__noinline int walk_interpreter(__u32 slot, struct bpf_walked *out)
{
    __u32 pid = current_pid();
    const struct walk_plan *plan = bpf_map_lookup_elem(&plans, &pid);
    if (!plan || !out)
        return 0;
    struct walker *walker = bpf_map_lookup_elem(&walkers, &slot);
    if (!walker)
        return 0;
    struct walk_loop loop = {plan, walker};
    walker->slot = slot;
    walker->pid = pid;
    walker->walked = (struct bpf_walked){0};
    walker->chunk.kind = RECORD_OF_FRAMES;
    walker->chunk.tid = current_tid();
    walker->chunk.count = 0;
    if (!find_thread(&loop, walker->chunk.tid))
        return 0;
    walker->walked.thread = walker->walk.thread;
    bpf_probe_read_kernel(&walker->walk.position_register, sizeof(__u64),
                          (__u64 *)bpf_task_pt_regs(bpf_get_current_task_btf()) + PT_REGS_POSITION);
#define CALL(name, id) plan->language == (id) ? begin_in_##name(plan, &walker->walk):
    int result = EACH_LANGUAGE(CALL) WALK_END;
#undef CALL
    walker->walked.holds_lock = walker->walk.holds_lock != 0;
    walker->walked.ending = result == WALK_FOUND ? WALK_AGAIN : (__u16)result;
    if (result == WALK_FOUND)
        bpf_loop(4 * MAX_RUNTIME_FRAMES, step_until_over, &loop, 0);
    if (walker->chunk.count)
        send_chunk(walker);
    *out = walker->walked;
    return 0;
}
