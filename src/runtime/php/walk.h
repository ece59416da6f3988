// Walks the frames of a PHP thread. See runtime/walk.h.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/php/code.h"

struct php_plan {
    __u64 globals; // executor_globals, which also stands for the one thread
    struct php_layout layout;
};

/** What `scratch` holds: generators, along a chain of `yield from`. */
enum {
    PHP_INNER,    // that of the last frame, or 0
    PHP_OUTER,    // the one that the program resumed
    PHP_CANDIDATE // perhaps the one that yields from the inner one, or 0
};

/** What BPF keeps of a frame. Without opcache, a request's code is freed when the request ends. */
enum {
    PHP_CODE_TEXT,
    PHP_OWNER_TEXT,
    PHP_FILE_TEXT
};

WALK_INLINE enum walk_result php_seek(const struct php_plan *plan, struct walk *walk)
{
    walk->thread = plan->globals;
    return walk->tid == walk->pid ? WALK_FOUND : WALK_END;
}

WALK_INLINE enum walk_result php_begin(const struct php_plan *plan, struct walk *walk)
{
    walk->holds_lock = 1;
    if (!walk_read(walk, walk->thread + plan->layout.globals.current_frame, &walk->next,
                   sizeof walk->next))
        return WALK_BROKEN;
    return walk->next ? WALK_FOUND : WALK_END;
}

WALK_INLINE __u64 php_text_of(__u64 string)
{
    return string ? string + sizeof(struct php_string) : 0;
}

WALK_INLINE enum walk_result php_give(const struct php_layout *layout, struct walk *walk,
                                      const struct php_call *call, __u64 live_op,
                                      struct runtime_frame *frame)
{
    if (php_read_code(layout, walk, call, live_op, frame)) {
        walk->texts[PHP_CODE_TEXT] = php_text_of(frame->code);
        walk->texts[PHP_OWNER_TEXT] = php_text_of(frame->owner);
        walk->texts[PHP_FILE_TEXT] = php_text_of(php_file_of(frame));
        return WALK_FOUND;
    }
#ifdef __bpf__
    // A worker may never have touched the pages of opcache's shared memory that hold the names.
    *frame = (struct runtime_frame){
        .code = call->function,
        .owner = call->op,
        .flags = (call->caller ? PHP_UNREAD : PHP_UNREAD_ROOT) << PHP_KIND_SHIFT |
                 (call->flags & layout->call_is_top ? RUNTIME_FRAME_IS_ENTRY : 0)};
    return WALK_FOUND;
#else
    return WALK_BROKEN;
#endif
}

/**
 * The generators that wait in `yield from` are not among the callers, where one empty frame stands
 * for them all. They form a tree whose root is the one that runs.
 */
WALK_INLINE enum walk_result php_step_to_delegate(const struct php_layout *layout,
                                                  struct walk *walk, struct runtime_frame *frame)
{
    __u64 inner = walk->scratch[PHP_INNER], candidate = walk->scratch[PHP_CANDIDATE];
    if (!candidate) {
        __u32 count;
        walk_read(walk, inner + layout->generator.child_count, &count, sizeof count);
        candidate = count == 1 ? walk_word(walk, inner + layout->generator.only_child)
                               : walk->scratch[PHP_OUTER];
    }
    __u64 parent = walk_word(walk, candidate + layout->generator.parent);
    if (parent != inner) {
        walk->scratch[PHP_CANDIDATE] = parent;
        return parent ? WALK_AGAIN : WALK_BROKEN;
    }
    walk->scratch[PHP_INNER] = candidate;
    walk->scratch[PHP_CANDIDATE] = 0;
    if (candidate == walk->scratch[PHP_OUTER])
        walk->stage = PHP_AT_CALLER;

    struct php_call call;
    if (!walk_read(walk, walk_word(walk, candidate + layout->generator.frame), &call, sizeof call))
        return WALK_BROKEN;
    call.flags &= ~layout->call_is_top;
    return php_give(layout, walk, &call, 0, frame);
}

WALK_INLINE enum walk_result php_step(const struct php_plan *plan, struct walk *walk,
                                      struct runtime_frame *frame)
{
    const struct php_layout *layout = &plan->layout;
    if (walk->stage == PHP_AT_DELEGATE)
        return php_step_to_delegate(layout, walk, frame);
    if (!walk->next)
        return WALK_END;

    struct php_call call;
    if (!walk_read(walk, walk->next, &call, sizeof call) || call.caller == walk->next)
        return WALK_BROKEN;
    // A call whose arguments are still being gathered has no caller yet: this frame is stale.
    if (call.function && !call.caller && !(call.flags & layout->call_is_top))
        return WALK_BROKEN;
    walk->next = call.caller;

    if (!call.function) {
        if (walk->scratch[PHP_INNER] && call.object && call.object != walk->scratch[PHP_INNER]) {
            walk->scratch[PHP_OUTER] = call.object;
            walk->stage = PHP_AT_DELEGATE;
        }
        return WALK_AGAIN;
    }
    walk->scratch[PHP_INNER] = call.flags & layout->call_is_generator ? call.result : 0;
    __u64 live_op = walk->stage == PHP_AT_LEAF ? walk->position_register : 0;
    enum walk_result result = php_give(layout, walk, &call, live_op, frame);
    walk->stage = PHP_AT_CALLER;
    return result;
}
