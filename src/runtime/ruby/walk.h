// Walks the frames of a Ruby thread. See runtime/walk.h.
//
// A frame's `code` is its instruction sequence, or 0 in a method written in C, and its `position`
// is the pc. Its `owner` is the entry of the method that it runs or is written in, or 0.
//
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/ruby/invariants.h"
#include "runtime/walk_base.h"

/** Offsets, each named for a struct and its member. */
struct ruby_walk_layout {
    __u16 vm_ractors, vm_main_thread;
    __u16 ractor_link, ractor_threads;
    __u16 thread_vm, thread_context;
    __u16 thread_native; // 0 where the thread itself has the next two
    __u16 native_pthread, native_tid;
    __u16 frame_size, padding[2];
};

struct ruby_plan {
    __u64 vm_pointer; // the runtime_addr of the variable, or 0 until it has been found
    struct ruby_walk_layout at;
};

enum {
    RUBY_FRAME_IS_METHOD = RUNTIME_FRAME_OWN_FLAGS, // then `check` covers only the method's entry
    RUBY_MAX_NESTING = 16,       // of blocks; one that lies deeper is named without its class
    RUBY_MAX_STACK = 1 << 28,    // in words
    RUBY_PTHREAD_REACH = 1 << 12 // libc keeps a pthread_t this close below the thread pointer
};

#ifdef __bpf__
#define RUBY_THREAD_STANDS_STILL 1
#else
#define RUBY_THREAD_STANDS_STILL 0
#endif

// What a seek keeps in `stage` and `scratch`; `next` is a link in the list whose head is `limit`.
enum ruby_seek_stage {
    RUBY_SEEK_START,
    RUBY_SEEK_THREADS
};
enum ruby_seek_slot {
    RUBY_SLOT_VM,
    RUBY_SLOT_RACTOR_LINK
};

// The same for a walk, where `next` is a frame and `limit` the outermost one.
enum ruby_walk_stage {
    RUBY_AT_LEAF,
    RUBY_AT_CALLER,
    RUBY_AT_RESCUED // the frame whose rescue or ensure clause has just been given
};
enum ruby_walk_slot {
    RUBY_SLOT_STACK,
    RUBY_SLOT_CALLEE_EP
};

enum ruby_window {
    RUBY_FRAME_WINDOW,
    RUBY_VALUE_WINDOW
};

WALK_INLINE int ruby_is_this_thread(const struct ruby_plan *plan, struct walk *walk, __u64 thread)
{
    __u64 native = thread;
    if (plan->at.thread_native)
        native = walk_word(walk, thread + plan->at.thread_native);
    if (!native)
        return 0;

    // A fork leaves the tid stale, and keeps the pthread_t.
    __u32 tid;
    __u64 pthread = walk_word(walk, native + plan->at.native_pthread);
    walk_read(walk, native + plan->at.native_tid, &tid, sizeof tid);
    if (!pthread || (tid != walk->tid && walk->thread_pointer - pthread >= RUBY_PTHREAD_REACH))
        return 0;

    // A thread that has ended has no stack, and its native thread may run another by now.
    return walk_word(walk, thread + plan->at.thread_vm) == walk->scratch[RUBY_SLOT_VM] &&
           walk_word(walk, walk_word(walk, thread + plan->at.thread_context));
}

WALK_INLINE enum walk_result ruby_seek(const struct ruby_plan *plan, struct walk *walk)
{
    if (walk->stage == RUBY_SEEK_START) {
        __u64 vm = plan->vm_pointer ? walk_word(walk, plan->vm_pointer) : 0;
        if (!vm)
            return WALK_END;
        walk->scratch[RUBY_SLOT_VM] = vm;
        walk->scratch[RUBY_SLOT_RACTOR_LINK] = vm + plan->at.vm_ractors;
        walk->stage = RUBY_SEEK_THREADS;
        if (!walk->thread)
            walk->thread = walk_word(walk, vm + plan->at.vm_main_thread);
    } else if (walk->next == walk->limit) {
        __u64 link = walk_word(walk, walk->scratch[RUBY_SLOT_RACTOR_LINK]);
        if (!link || link == walk->scratch[RUBY_SLOT_VM] + plan->at.vm_ractors)
            return WALK_END;
        walk->scratch[RUBY_SLOT_RACTOR_LINK] = link;
        walk->limit = link - plan->at.ractor_link + plan->at.ractor_threads;
        walk->next = walk_word(walk, walk->limit);
        return WALK_AGAIN;
    } else {
        if (!walk->next)
            return WALK_END;
        walk->thread = walk->next; // a thread begins with its link
        walk->next = walk_word(walk, walk->thread);
    }
    return ruby_is_this_thread(plan, walk, walk->thread) ? WALK_FOUND : WALK_AGAIN;
}

WALK_INLINE enum walk_result ruby_begin(const struct ruby_plan *plan, struct walk *walk)
{
    struct mri_context context; // of the fiber that the thread is running
    __u64 address = walk_word(walk, walk->thread + plan->at.thread_context);
    walk->holds_lock = 1;
    if (!address)
        return WALK_END;
    if (!walk_read(walk, address, &context, sizeof context))
        return WALK_BROKEN;
    if (!context.stack || !context.frame)
        return WALK_END;

    // Values grow up from the start of the stack, and frames down from its end.
    __u64 end = context.stack + context.stack_words * 8;
    if (context.stack_words > RUBY_MAX_STACK || context.frame < context.stack ||
        context.frame > end || !plan->at.frame_size || (end - context.frame) % plan->at.frame_size)
        return WALK_BROKEN;
    walk->next = context.frame;
    walk->limit = end - plan->at.frame_size;
    walk->scratch[RUBY_SLOT_STACK] = context.stack;
    walk->scratch[RUBY_SLOT_CALLEE_EP] = context.frame;
    return WALK_FOUND;
}

WALK_INLINE __u32 ruby_mix(__u64 first, __u64 second, __u64 third)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    __u64 mixed = first * odd;
    mixed = ((mixed >> 29 ^ mixed) + second) * odd;
    mixed = ((mixed >> 29 ^ mixed) + third) * odd;
    return (__u32)(mixed >> 32);
}

// A frame's `check` is the exclusive or of these two, as far as they apply.
WALK_INLINE __u32 ruby_method_check(const struct mri_method *method)
{
    return ruby_mix(method->definition, method->called_id, method->owner);
}

WALK_INLINE __u32 ruby_code_check(const struct mri_body *body)
{
    return ruby_mix(body->instructions + body->words, body->label,
                    body->path + ((__u64)body->first_line << 44));
}

WALK_INLINE int ruby_read_env(struct walk *walk, __u64 ep, struct mri_env *env)
{
    const __u64 *words = walk_view(walk, RUBY_VALUE_WINDOW, ep - 16, sizeof *env);
    if (!words)
        return 0;
    *env = *(const struct mri_env *)words;
    return env->flags & 1;
}

/** Sets the frame's owner from a method's environment. */
WALK_INLINE int ruby_read_method(struct walk *walk, const struct mri_env *env,
                                 struct runtime_frame *frame)
{
    struct mri_method method;
    frame->owner = env->method;
    walk_read_fixed(walk, frame->owner, &method, sizeof method);
    if ((method.flags & MRI_INTERNAL_MASK) == MRI_SPECIAL_VARIABLES) { // such as $~
        frame->owner = method.link;
        walk_read_fixed(walk, frame->owner, &method, sizeof method);
    }
    if ((method.flags & MRI_INTERNAL_MASK) != MRI_METHOD_ENTRY)
        return 0;
    frame->check ^= ruby_method_check(&method);

    // A frame and its environment lie apart, and one of them may be a later call's.
    if (!frame->code || !(frame->flags & RUBY_FRAME_IS_METHOD) ||
        (RUBY_THREAD_STANDS_STILL && walk->stage != RUBY_AT_LEAF))
        return 1;
    return walk_fixed_word(walk, method.definition + __builtin_offsetof(struct mri_definition,
                                                                        iseq)) == frame->code;
}

/** Reads a frame that is no method's own, such as a block's. It uses up `env`. */
WALK_INLINE int ruby_read_code(struct walk *walk, struct mri_env *env, struct runtime_frame *frame)
{
    struct mri_iseq iseq;
    struct mri_body body;
    walk_read_fixed(walk, frame->code, &iseq, sizeof iseq);
    if ((iseq.flags & MRI_INTERNAL_MASK) != MRI_ISEQ ||
        !walk_read_fixed(walk, iseq.body, &body, sizeof body))
        return 0;
    frame->check = ruby_code_check(&body);

    // Compiled code stores its pc only when it calls, so the leaf may have an earlier frame's.
    if ((frame->position - body.instructions) / 8 > body.words && walk->stage != RUBY_AT_LEAF)
        return 0;
    for (int i = 0; i < RUBY_MAX_NESTING && !(env->flags & MRI_ENV_IS_LOCAL); i++)
        if (!ruby_read_env(walk, env->outer & ~(__u64)3, env))
            return 0;
    return (env->flags & MRI_FRAME_KIND_MASK) != MRI_FRAME_METHOD ||
           ruby_read_method(walk, env, frame);
}

WALK_INLINE enum walk_result ruby_read_frame(struct walk *walk, struct runtime_frame *frame)
{
    const struct mri_frame *control =
        (const struct mri_frame *)walk_view(walk, RUBY_FRAME_WINDOW, walk->next, sizeof *control);
    struct mri_env env;
    if (!control || !ruby_read_env(walk, control->ep, &env))
        return WALK_BROKEN;
    if (!(env.flags & MRI_ENV_IS_ESCAPED)) {
        if (control->ep < walk->scratch[RUBY_SLOT_STACK] ||
            control->ep >= walk->scratch[RUBY_SLOT_CALLEE_EP])
            return WALK_BROKEN;
        walk->scratch[RUBY_SLOT_CALLEE_EP] = control->ep;
    }

    // Backtraces leave these out too. The last two stand for a file being parsed or linked.
    __u32 kind = env.flags & MRI_FRAME_KIND_MASK;
    if (kind == MRI_FRAME_C_BLOCK || kind == MRI_FRAME_DUMMY ||
        (kind == MRI_FRAME_TOP && !control->pc)) {
        walk->stage = RUBY_AT_CALLER;
        return WALK_AGAIN;
    }
    if ((kind == MRI_FRAME_C_METHOD) != !control->iseq)
        return WALK_BROKEN;

    int is_method = kind == MRI_FRAME_METHOD || kind == MRI_FRAME_C_METHOD;
    frame->code = control->iseq;
    frame->position = control->iseq ? control->pc : 0;
    frame->flags = (is_method ? RUBY_FRAME_IS_METHOD : 0) |
                   (env.flags & MRI_FRAME_ENDS_LOOP ? RUNTIME_FRAME_IS_ENTRY : 0) |
                   (walk->stage == RUBY_AT_RESCUED ? RUNTIME_FRAME_IS_HIDDEN : 0);
    if (!(is_method ? ruby_read_method(walk, &env, frame) : ruby_read_code(walk, &env, frame)))
        return WALK_BROKEN;
    walk->stage = kind == MRI_FRAME_RESCUE ? RUBY_AT_RESCUED : RUBY_AT_CALLER;
    return WALK_FOUND;
}

WALK_INLINE enum walk_result ruby_step(const struct ruby_plan *plan, struct walk *walk,
                                       struct runtime_frame *frame)
{
    if (walk->next >= walk->limit) // the outermost frame is a placeholder
        return WALK_END;
    enum walk_result result = ruby_read_frame(walk, frame);
    walk->next += plan->at.frame_size;

    // A leaf that makes no sense is then one that the thread has yet to fill in.
    if (RUBY_THREAD_STANDS_STILL && result == WALK_BROKEN && walk->stage == RUBY_AT_LEAF) {
        walk->stage = RUBY_AT_CALLER;
        walk->scratch[RUBY_SLOT_CALLEE_EP] = walk->next;
        return WALK_AGAIN;
    }
    return result;
}
