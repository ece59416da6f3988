// Walks the frames of a Python thread. See runtime/walk.h.
//
// A thread has one state for each interpreter that it has entered. Interpreters are listed newest
// first, so the first state with frames is taken as the innermost, and the walk goes on through the
// others.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/python/layout.h"
#include "runtime/walk_base.h"

struct python_plan {
    __u64 interpreters; // the runtime_addr of their list's head
    __u64 gil_holder;   // the runtime_addr of the word that names it, or 0
    __u64 code_type;    // 0: frames are not checked against it

    // Frames and code objects are each read in one piece, which starts at a multiple of 8.
    __u32 frame_start, frame_len, code_start, code_len;
    __u32 kept_name, ascii_data; // which name of the code BPF keeps, and where a string has it
    struct python_stack_layout at;
};

enum {
    PYTHON_MAX_PTHREAD_DISTANCE = 4096, // below the thread pointer: 0 on x86-64, not on aarch64
    PYTHON_TAG_BITS = 7,
};

enum python_window {
    PYTHON_FRAME_WINDOW,
    PYTHON_CODE_WINDOW
};

enum python_stage {
    PYTHON_STARTING,
    PYTHON_WALKING,
    PYTHON_SEARCHING
};

/** What `scratch` holds. While searching, `next` is a thread state; while walking, a frame. */
enum {
    PYTHON_STATE,       // whose frames are being walked
    PYTHON_INTERPRETER, // of that state, or whose states are being searched
    PYTHON_PTHREAD,     // that is being searched for
    PYTHON_CFRAME,      // of the loop that runs the next frame
};

/** In BPF the thread stands still, and its native stack is there to be interleaved. */
#ifdef __bpf__
#define PYTHON_IS_STILL 1
#else
#define PYTHON_IS_STILL 0
#endif

/** Gives the bytes from an offset to the end of their word, for a cast to cut down. */
WALK_INLINE __u64 python_field(const __u64 *piece, __u32 offset)
{
    return piece[offset / 8 % MAX_VIEW_WORDS] >> (offset % 8 * 8);
}

/** Finds a state's innermost frame, which is 0 if it has none. */
WALK_INLINE int python_top_frame(const struct python_plan *plan, struct walk *walk, __u64 state,
                                 __u64 *frame)
{
    __u64 holder = state + plan->at.thread.frame, cframe = 0;
    if (plan->at.thread.cframe && (PYTHON_IS_STILL || !plan->at.thread.frame))
        cframe = walk_word(walk, state + plan->at.thread.cframe);
    if (!plan->at.thread.frame)
        holder = cframe + plan->at.cframe.frame;
    if (!walk_read(walk, holder, frame, sizeof *frame))
        return 0;
    walk->scratch[PYTHON_CFRAME] = cframe;
    if (plan->at.thread.base_frame) {
        walk->limit = walk_word(walk, state + plan->at.thread.base_frame);
        if (*frame == walk->limit)
            *frame = 0;
    }
    return 1;
}

/** A state that waits for its thread to start has its parent's pthread, but no frames. */
WALK_INLINE int python_is_sought(const struct python_plan *plan, struct walk *walk, __u64 state)
{
    __u64 pthread = walk_word(walk, state + plan->at.thread.pthread), frame = 0;
    return pthread && walk->scratch[PYTHON_PTHREAD] - pthread < PYTHON_MAX_PTHREAD_DISTANCE &&
           python_top_frame(plan, walk, state, &frame) && frame;
}

WALK_INLINE void python_search_in(const struct python_plan *plan, struct walk *walk,
                                  __u64 interpreter)
{
    walk->stage = PYTHON_SEARCHING;
    walk->scratch[PYTHON_INTERPRETER] = interpreter;
    walk->next = interpreter ? walk_word(walk, interpreter + plan->at.interpreter.threads) : 0;
}

/** Looks at one state. What it finds is left in `next`. */
WALK_INLINE enum walk_result python_search(const struct python_plan *plan, struct walk *walk)
{
    __u64 interpreter = walk->scratch[PYTHON_INTERPRETER];
    if (!interpreter)
        return WALK_END;
    if (!walk->next)
        python_search_in(plan, walk, walk_word(walk, interpreter + plan->at.interpreter.next));
    else if (python_is_sought(plan, walk, walk->next))
        return WALK_FOUND;
    else
        walk->next = walk_word(walk, walk->next + plan->at.thread.next);
    return WALK_AGAIN;
}

WALK_INLINE enum walk_result python_seek(const struct python_plan *plan, struct walk *walk)
{
    if (walk->stage == PYTHON_STARTING) {
        __u64 newest = walk_word(walk, plan->interpreters);
        walk->scratch[PYTHON_PTHREAD] = walk->thread_pointer;
        if (walk->thread && walk_word(walk, walk->thread + plan->at.thread.interpreter) == newest &&
            python_is_sought(plan, walk, walk->thread))
            return WALK_FOUND;
        python_search_in(plan, walk, newest);
    }
    enum walk_result result = python_search(plan, walk);
    if (result == WALK_FOUND)
        walk->thread = walk->next;
    return result;
}

WALK_INLINE int python_enter(const struct python_plan *plan, struct walk *walk, __u64 state)
{
    __u64 frame = 0;
    int is_read = python_top_frame(plan, walk, state, &frame);
    walk->stage = PYTHON_WALKING;
    walk->scratch[PYTHON_STATE] = state;
    walk->scratch[PYTHON_INTERPRETER] = walk_word(walk, state + plan->at.thread.interpreter);
    walk->next = frame;
    return is_read;
}

WALK_INLINE enum walk_result python_begin(const struct python_plan *plan, struct walk *walk)
{
    if (plan->gil_holder) {
        walk->holds_lock = walk_word(walk, plan->gil_holder) == walk->thread;
    } else {
        __u32 status = 0;
        walk_read(walk, walk->thread + plan->at.thread.status, &status, sizeof status);
        walk->holds_lock = (status & plan->at.thread.active_bit) != 0;
    }
    // From outside, the state is from an earlier listing. The thread may since have gone further
    // in.
    __u64 newest = PYTHON_IS_STILL ? 0 : walk_word(walk, plan->interpreters);
    if (newest && newest != walk_word(walk, walk->thread + plan->at.thread.interpreter)) {
        walk->scratch[PYTHON_PTHREAD] = walk_word(walk, walk->thread + plan->at.thread.pthread);
        python_search_in(plan, walk, newest);
        return WALK_FOUND;
    }
    return python_enter(plan, walk, walk->thread) ? WALK_FOUND : WALK_BROKEN;
}

/** Goes on from a state's last frame to the same thread's frames in an older interpreter. */
WALK_INLINE enum walk_result python_leave(const struct python_plan *plan, struct walk *walk)
{
    __u64 state = walk->scratch[PYTHON_STATE];
    __u64 older =
        walk_fixed_word(walk, walk->scratch[PYTHON_INTERPRETER] + plan->at.interpreter.next);
    if (!older)
        return WALK_END;
    walk->scratch[PYTHON_PTHREAD] = walk_word(walk, state + plan->at.thread.pthread);
    python_search_in(plan, walk, older);
    return WALK_AGAIN;
}

WALK_INLINE __u64 python_code_field(const struct python_plan *plan, const __u64 *code, __u32 offset)
{
    return python_field(code, offset - plan->code_start);
}

/** Returns how many units of bytecode a piece of a code object says that it has. */
WALK_INLINE __u64 python_code_units(const struct python_plan *plan, const __u64 *code)
{
    return python_code_field(plan, code, plan->at.object.type + sizeof(__u64));
}

/**
 * Digests a piece of a code object. An allocator readily gives new code, its name and its lines the
 * addresses of the old, so without a version number it takes the hash of the name to tell.
 */
WALK_INLINE __u32 python_code_check(const struct python_plan *plan, const __u64 *code,
                                    __u64 name_hash)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    __u32 first_line = (__u32)python_code_field(plan, code, plan->at.code.first_line);
    __u64 sum = (python_code_units(plan, code) << 32 | first_line) * odd;
    sum = (sum + python_code_field(plan, code, plan->at.code.file)) * odd;
    sum = (sum + python_code_field(plan, code, plan->at.code.lines)) * odd;
    if (plan->at.code.version)
        sum += (__u32)python_code_field(plan, code, plan->at.code.version);
    return (sum + name_hash) * odd >> 32;
}

/** Checks that a frame's code is code, and notes what tells it apart. Gives its size in bytes. */
WALK_INLINE int python_read_code(const struct python_plan *plan, struct walk *walk,
                                 struct runtime_frame *frame, __u64 *size)
{
    const __u64 *code =
        walk_view_fixed(walk, PYTHON_CODE_WINDOW, frame->code + plan->code_start, plan->code_len);
    if (!code ||
        (plan->code_type && python_code_field(plan, code, plan->at.object.type) != plan->code_type))
        return 0;
    __u64 name = python_code_field(plan, code, plan->at.code.name), name_hash = 0;
    if (!plan->at.code.version)
        name_hash = walk_fixed_word(walk, name + plan->at.object.string_hash);
    frame->check = python_code_check(plan, code, name_hash);
    *size = python_code_units(plan, code) * 2;
    __u64 file = python_code_field(plan, code, plan->at.code.file);
    walk->texts[0] = python_code_field(plan, code, plan->kept_name) + plan->ascii_data;
    walk->texts[1] = file + plan->ascii_data;

    // From 3.13, a frame of made-up code lies under each __init__ to check what that returns.
    if (!(__u32)python_code_field(plan, code, plan->at.code.first_line) && name == file)
        frame->flags |= RUNTIME_FRAME_IS_HIDDEN;
    return 1;
}

WALK_INLINE void python_mark_entry(const struct python_plan *plan, struct walk *walk,
                                   struct runtime_frame *frame)
{
    frame->flags |= RUNTIME_FRAME_IS_ENTRY;
    if (PYTHON_IS_STILL && plan->at.thread.cframe) {
        frame->anchor = walk->scratch[PYTHON_CFRAME];
        walk->scratch[PYTHON_CFRAME] = walk_word(walk, frame->anchor + plan->at.cframe.previous);
    }
}

/** Takes a frame of 3.9 or 3.10. */
WALK_INLINE int python_take_object(const struct python_plan *plan, struct walk *walk,
                                   const __u64 *piece, struct runtime_frame *frame)
{
    __u32 start = plan->frame_start;
    __s32 index = (__s32)python_field(piece, plan->at.frame.index - start);
    frame->position = index > 0 ? (__u64)index * plan->at.frame.index_unit : 0;
    frame->owner = python_field(piece, plan->at.frame.globals - start);
    python_mark_entry(plan, walk, frame);

    // A frame that is not running has ended since its address was read, unless a tracer is being
    // told of it, or it is a generator that passes on a throw().
    if (!PYTHON_IS_STILL &&
        (__u8)python_field(piece, plan->at.frame.state - start) != plan->at.frame.running_state &&
        !(walk->next && python_field(piece, plan->at.frame.generator - start)) &&
        !(__u32)walk_word(walk, walk->scratch[PYTHON_STATE] + plan->at.thread.tracing))
        return 0;
    __u64 size;
    return python_read_code(plan, walk, frame, &size);
}

/** Returns where a free-threaded interpreter keeps one thread's copy of some bytecode. */
WALK_INLINE __u64 python_copy_of(const struct python_plan *plan, struct walk *walk, __u64 code,
                                 __u64 index, int may_be_cached)
{
    __u64 link = code + plan->at.code.copies, entry = plan->at.code.first_copy + index * 8;
    return may_be_cached ? walk_fixed_word(walk, walk_fixed_word(walk, link) + entry)
                         : walk_word(walk, walk_word(walk, link) + entry);
}

/** Whether the outermost frame can be that: a generator that has yielded forgets its caller. */
WALK_INLINE int python_is_root(const struct python_plan *plan, struct walk *walk, __u64 address,
                               __u8 owner)
{
    __u8 state = 0;
    if (owner != plan->at.frame.generator_owner)
        return 1;
    return walk_read(walk, address - plan->at.generator.frame + plan->at.generator.state, &state,
                     sizeof state) &&
           state == plan->at.generator.running_state;
}

/** Takes a frame of 3.11 or later. */
WALK_INLINE int python_take_frame(const struct python_plan *plan, struct walk *walk, __u64 address,
                                  const __u64 *piece, struct runtime_frame *frame)
{
    __u32 start = plan->frame_start, copy = 0;
    __u8 owner = (__u8)python_field(piece, plan->at.frame.owner - start);
    if (plan->at.frame.shim_owner && owner >= plan->at.frame.shim_owner) {
        frame->code = 0;
        frame->flags = RUNTIME_FRAME_IS_ENTRY | RUNTIME_FRAME_IS_HIDDEN;
        frame->anchor = address;
        return owner <= plan->at.frame.shim_owner + 1;
    }
    if (plan->at.frame.is_entry && (__u8)python_field(piece, plan->at.frame.is_entry - start))
        python_mark_entry(plan, walk, frame);
    if (!walk->next && !(frame->flags && python_is_root(plan, walk, address, owner)))
        return 0;

    // Before 3.13 this is the previous instruction, which starts out just before the first.
    __u64 instruction = python_field(piece, plan->at.frame.instruction - start), size;
    if (plan->at.frame.copy_index)
        copy = (__u32)python_field(piece, plan->at.frame.copy_index - start);
    if (!python_read_code(plan, walk, frame, &size))
        return 0;
    if (frame->flags & RUNTIME_FRAME_IS_HIDDEN)
        return 1;
    __u64 position = instruction - (frame->code + plan->at.code.bytecode);
    if (copy)
        position = instruction - python_copy_of(plan, walk, frame->code, copy, 1);
    if (copy && position >= size && !PYTHON_IS_STILL)
        position = instruction - python_copy_of(plan, walk, frame->code, copy, 0);
    frame->position = position < size ? position : 0;
    return position + 2 <= size + 2 || PYTHON_IS_STILL;
}

WALK_INLINE enum walk_result python_step(const struct python_plan *plan, struct walk *walk,
                                         struct runtime_frame *frame)
{
    if (walk->stage == PYTHON_SEARCHING) {
        enum walk_result result = python_search(plan, walk);
        if (result != WALK_FOUND)
            return result;
        return python_enter(plan, walk, walk->next) ? WALK_AGAIN : WALK_BROKEN;
    }
    __u64 address = walk->next;
    if (!address)
        return python_leave(plan, walk);

    __u32 start = plan->frame_start;
    const __u64 *piece = walk_view(walk, PYTHON_FRAME_WINDOW, address + start, plan->frame_len);
    if (!piece)
        return WALK_BROKEN;
    walk->next = python_field(piece, plan->at.frame.previous - start);
    if (walk->next == walk->limit)
        walk->next = 0;
    frame->code = python_field(piece, plan->at.frame.code - start) & ~(__u64)PYTHON_TAG_BITS;
    int is_sound = plan->at.frame.index ? python_take_object(plan, walk, piece, frame)
                                        : python_take_frame(plan, walk, address, piece, frame);
    return is_sound ? WALK_FOUND : WALK_BROKEN;
}
