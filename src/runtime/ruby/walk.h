// Walks the frames of a Ruby thread. See runtime/walk.h.
//
// A frame's `owner` is the class of its method, or 0. Its `code` is an instruction sequence, or for
// a method written in C the id of its name.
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
    __u16 frame_size, body_location, padding;
};

struct ruby_plan {
    __u64 vm_pointer; // the runtime_addr of the variable, or 0 until it has been found
    struct ruby_walk_layout at;
};

enum {
    RUBY_FRAME_IS_C = RUNTIME_FRAME_OWN_FLAGS,
    RUBY_MAX_NESTING = 16,       // of blocks; one that lies deeper is named without its class
    RUBY_MAX_STACK = 1 << 28,    // in words
    RUBY_PTHREAD_REACH = 1 << 12 // libc keeps a pthread_t this close below the thread pointer
};

/** The `position` of a frame that has not stored its pc. */
#define RUBY_NO_POSITION (~(__u64)0)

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

WALK_INLINE __u32 ruby_code_check(const struct mri_body *body, const struct mri_location *location)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    __u64 mixed = (body->instructions + body->words) * odd;
    mixed = ((mixed >> 29 ^ mixed) + location->label) * odd;
    mixed = ((mixed >> 29 ^ mixed) + location->path + ((__u64)location->first_line << 44)) * odd;
    return (__u32)(mixed >> 32);
}

WALK_INLINE int ruby_read_env(struct walk *walk, __u64 ep, struct mri_env *env)
{
    return walk_read(walk, ep - 16, env, sizeof *env) && (env->flags & 1);
}

/** Reads the method of a local environment, and sets the frame's owner. */
WALK_INLINE int ruby_read_method(struct walk *walk, __u64 address, struct runtime_frame *frame,
                                 struct mri_definition *definition)
{
    struct mri_method method;
    walk_read_fixed(walk, address, &method, sizeof method);
    if ((method.flags & MRI_INTERNAL_MASK) != MRI_METHOD_ENTRY) {
        // A call that sets $~ or $_ gets an object for them in that place, which dies with it.
        walk_read(walk, address, &method, 16);
        if ((method.flags & MRI_INTERNAL_MASK) != MRI_SPECIAL_VARIABLES)
            return 0;
        walk_read_fixed(walk, method.link, &method, sizeof method);
        if ((method.flags & MRI_INTERNAL_MASK) != MRI_METHOD_ENTRY)
            return 0;
    }
    frame->owner = method.owner;
    return walk_read_fixed(walk, method.definition, definition, sizeof *definition);
}

/** Finds the method that a frame's code is, or is written in. It uses up `env`. */
WALK_INLINE int ruby_find_owner(struct walk *walk, struct mri_env *env, struct runtime_frame *frame)
{
    int is_method = (env->flags & MRI_FRAME_KIND_MASK) == MRI_FRAME_METHOD;
    for (int i = 0; i < RUBY_MAX_NESTING && !(env->flags & MRI_ENV_IS_LOCAL); i++)
        if (!ruby_read_env(walk, env->outer & ~(__u64)3, env))
            return 0;
    if ((env->flags & MRI_FRAME_KIND_MASK) != MRI_FRAME_METHOD)
        return 1;

    struct mri_definition definition;
    if (!ruby_read_method(walk, env->method, frame, &definition))
        return 0;
    return !is_method || (definition.kind & MRI_DEFINITION_KIND_MASK) != MRI_DEFINITION_RUBY ||
           definition.iseq == frame->code;
}

WALK_INLINE int ruby_read_code(const struct ruby_plan *plan, struct walk *walk, __u64 pc,
                               struct runtime_frame *frame)
{
    struct mri_iseq iseq;
    struct mri_body body;
    struct mri_location location;
    walk_read_fixed(walk, frame->code, &iseq, sizeof iseq);
    if ((iseq.flags & MRI_INTERNAL_MASK) != MRI_ISEQ ||
        !walk_read_fixed(walk, iseq.body, &body, sizeof body) ||
        !walk_read_fixed(walk, iseq.body + plan->at.body_location, &location, sizeof location))
        return 0;
    frame->check = ruby_code_check(&body, &location);
    frame->position = (pc - body.instructions) / 8;
    if (frame->position <= body.words)
        return 1;

    // Compiled code stores its pc only when it calls, so the leaf may have an earlier frame's.
    frame->position = RUBY_NO_POSITION;
    return walk->stage == RUBY_AT_LEAF;
}

WALK_INLINE enum walk_result ruby_read_frame(const struct ruby_plan *plan, struct walk *walk,
                                             struct runtime_frame *frame)
{
    struct mri_frame control;
    struct mri_env env;
    if (!walk_read(walk, walk->next, &control, sizeof control) ||
        !ruby_read_env(walk, control.ep, &env))
        return WALK_BROKEN;
    if (!(env.flags & MRI_ENV_IS_ESCAPED)) {
        if (control.ep < walk->scratch[RUBY_SLOT_STACK] ||
            control.ep >= walk->scratch[RUBY_SLOT_CALLEE_EP])
            return WALK_BROKEN;
        walk->scratch[RUBY_SLOT_CALLEE_EP] = control.ep;
    }

    __u32 kind = env.flags & MRI_FRAME_KIND_MASK;
    if (kind == MRI_FRAME_C_METHOD) {
        struct mri_definition definition;
        if (control.iseq || !ruby_read_method(walk, env.method, frame, &definition))
            return WALK_BROKEN;
        frame->code = definition.id;
        frame->flags = RUBY_FRAME_IS_C;
        walk->stage = RUBY_AT_CALLER;
        return WALK_FOUND;
    }

    // Backtraces leave these out too. The last two stand for a file being parsed or linked.
    if (kind == MRI_FRAME_C_BLOCK || kind == MRI_FRAME_DUMMY ||
        (kind == MRI_FRAME_TOP && !control.pc)) {
        walk->stage = RUBY_AT_CALLER;
        return WALK_AGAIN;
    }

    frame->code = control.iseq;
    __u32 flags = env.flags & MRI_FRAME_ENDS_LOOP ? RUNTIME_FRAME_IS_ENTRY : 0;
    if (!ruby_read_code(plan, walk, control.pc, frame) || !ruby_find_owner(walk, &env, frame))
        return WALK_BROKEN;
    frame->flags = flags | (walk->stage == RUBY_AT_RESCUED ? RUNTIME_FRAME_IS_HIDDEN : 0);
    walk->stage = kind == MRI_FRAME_RESCUE ? RUBY_AT_RESCUED : RUBY_AT_CALLER;
    return WALK_FOUND;
}

WALK_INLINE enum walk_result ruby_step(const struct ruby_plan *plan, struct walk *walk,
                                       struct runtime_frame *frame)
{
    if (walk->next >= walk->limit) // the outermost frame is a placeholder
        return WALK_END;
    enum walk_result result = ruby_read_frame(plan, walk, frame);
    walk->next += plan->at.frame_size;
#ifdef __bpf__
    // The thread stands still, so a leaf that makes no sense is one that it has yet to fill in.
    if (result == WALK_BROKEN && walk->stage == RUBY_AT_LEAF) {
        *frame = (struct runtime_frame){0};
        walk->stage = RUBY_AT_CALLER;
        walk->scratch[RUBY_SLOT_CALLEE_EP] = walk->next;
        return WALK_AGAIN;
    }
#endif
    return result;
}
