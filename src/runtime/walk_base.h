// What every interpreter's walker is made of. Walkers are compiled twice: into the BPF program, and
// for reading a process's memory from outside. So they have no loop without a small constant bound,
// no libc and few locals, and they read only through the functions of this file.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include <linux/types.h>

enum {
    MAX_RUNTIME_FRAMES = 4096,
    MAX_SEEK_STEPS = 8192
};

enum runtime_frame_flag {
    /** The outermost frame that one native call of the interpreter's loop runs. */
    RUNTIME_FRAME_IS_ENTRY = 1,
    /** The interpreter's own bookkeeping, which is not shown. It may still be an entry. */
    RUNTIME_FRAME_IS_HIDDEN = 2,
    RUNTIME_FRAME_OWN_FLAGS = 1 << 8 // this bit and those above are the language's
};

/** A frame as it lies in memory. Equal `code`, `owner`, `check` and `flags` mean equal names. */
struct runtime_frame {
    __u64 code;     // such as a code object
    __u64 owner;    // whatever else the name needs, such as a method entry; or 0
    __u64 position; // in the code, for the line
    __u32 check;    // tells this code from what had its address before
    __u32 flags;

    /** Of an entry: an address in the native frame of the call that runs it, or 0 if unknown. */
    __u64 anchor;
};

enum {
    KEPT_TEXTS = 3,
    KEPT_TEXT_SIZE = 192
};

/** Names that BPF copied at the sample, for code that may be gone by the time that it is named. */
struct kept_texts {
    char text[KEPT_TEXTS][KEPT_TEXT_SIZE];
};

enum walk_result {
    WALK_FOUND,  // a thread from a seek, a start from a begin, or a frame from a step
    WALK_AGAIN,  // nothing yet: call again
    WALK_END,    // no such thread, or no more frames
    WALK_BROKEN, // memory is unreadable or makes no sense: what was found is not the whole stack
};

enum {
    MAX_VIEW_WORDS = 32,
#ifdef __bpf__
    WINDOW_WORDS = 128,
#else
    WINDOW_WORDS = 0,
#endif
};

/** A copy of the memory that was last viewed. See walk_view(). */
struct walk_window {
    __u64 start, end;
    __u64 words[WINDOW_WORDS + MAX_VIEW_WORDS];
};

/** Zero it, and set the first six fields as far as they are known. */
struct walk {
    __u64 thread;            // the interpreter's object for the thread; for a seek, a guess or 0
    __u64 thread_pointer;    // for a seek: the thread's TLS register
    __u32 tid, pid;          // for a seek: as the process itself has them
    __u64 position_register; // in BPF: r15 or x28, where an interpreter may keep its position
    __u64 memory;            // a struct remote *, outside BPF

    __u32 holds_lock;        // from a begin: the thread has the GIL, or there is none
    __u64 texts[KEPT_TEXTS]; // a step may point these at texts that end in a NUL, for BPF to keep
    __u32 stage; // this and the rest are the language's, and are 0 when a seek or begin starts
    __u64 next, limit, scratch[5];

    struct walk_window windows[2];
};

#define WALK_INLINE static inline __attribute__((always_inline))

#ifdef __bpf__

WALK_INLINE int walk_read(struct walk *walk, __u64 runtime_addr, void *out, __u32 len)
{
    (void)walk;
    return !bpf_probe_read_user(out, len, (void *)runtime_addr);
}
#define walk_read_fixed walk_read

WALK_INLINE const __u64 *walk_fill(struct walk_window *window, __u64 start, __u64 end)
{
    __u64 len = end - start;
    asm volatile("" : "+r"(len)); // the verifier must see this very register checked
    window->start = window->end = start;
    if (len > WINDOW_WORDS * 8 || bpf_probe_read_user(window->words, len, (void *)start))
        return 0;
    window->end = end;
    return window->words;
}

// A read costs far more than its length does, and frames mostly lie side by side. So one that goes
// on from the last takes in what lies further that way, as far as the page reaches.
WALK_INLINE const __u64 *walk_view(struct walk *walk, int which, __u64 runtime_addr, __u32 len)
{
    const __u64 size = WINDOW_WORDS * 8, page_size = 4096, page = runtime_addr & -page_size;
    struct walk_window *window = &walk->windows[which];
    __u64 start = runtime_addr, end = runtime_addr + len;
    if (start < window->start || end > window->end) {
        if (window->start - start < size / 2)
            start = end - size > page ? end - size : page;
        else if (end - window->end < size / 2 && end < page + page_size)
            end = start + size < page + page_size ? start + size : page + page_size;
        if (!walk_fill(window, start, end))
            return 0;
    }
    return window->words + (runtime_addr - window->start) / 8 % WINDOW_WORDS;
}

WALK_INLINE const __u64 *walk_view_fixed(struct walk *walk, int which, __u64 runtime_addr,
                                         __u32 len)
{
    return walk_fill(&walk->windows[which], runtime_addr, runtime_addr + len);
}

#else

/** Reads what changes as the thread runs. Returns 0 on failure, and zeroes `out`. */
int walk_read(struct walk *walk, __u64 runtime_addr, void *out, __u32 len);

/** The same for what stays as it is while a frame uses it, such as code. It may be cached. */
int walk_read_fixed(struct walk *walk, __u64 runtime_addr, void *out, __u32 len);

/**
 * Reads up to MAX_VIEW_WORDS aligned words, and returns them or NULL. They last until the next view
 * through the same window, of which a walker uses one for each stack that it moves along.
 */
WALK_INLINE const __u64 *walk_view(struct walk *walk, int which, __u64 runtime_addr, __u32 len)
{
    __u64 *words = walk->windows[which].words;
    return walk_read(walk, runtime_addr, words, len) ? words : 0;
}

WALK_INLINE const __u64 *walk_view_fixed(struct walk *walk, int which, __u64 runtime_addr,
                                         __u32 len)
{
    __u64 *words = walk->windows[which].words;
    return walk_read_fixed(walk, runtime_addr, words, len) ? words : 0;
}

#endif

/** Gives 0 on failure. */
WALK_INLINE __u64 walk_word(struct walk *walk, __u64 runtime_addr)
{
    __u64 word;
    walk_read(walk, runtime_addr, &word, sizeof word);
    return word;
}

WALK_INLINE __u64 walk_fixed_word(struct walk *walk, __u64 runtime_addr)
{
    __u64 word;
    walk_read_fixed(walk, runtime_addr, &word, sizeof word);
    return word;
}
