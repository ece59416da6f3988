// Turns a PHP function into a struct runtime_frame.
//
// A function's own struct is of no use later: a closure has a copy that dies with it. So a frame
// points to the three strings that name it, which opcache keeps for good, and `check` is made from
// their content:
//
//   code      the function's name; for a script, its file
//   owner     the class's name, or 0
//   position  the file, and the line as a distance from the first
//   flags     the kind of code, and its first line
//
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "runtime/php/layout.h"
#include "runtime/walk_base.h"

enum php_stage {
    PHP_AT_LEAF,
    PHP_AT_CALLER,
    PHP_AT_DELEGATE
};

enum php_kind {
    PHP_NAMED,
    PHP_MAIN,
    PHP_INCLUDE,
    PHP_EVAL,

    // Some page was not resident, so BPF left it: `code` is the function and `owner` its op.
    PHP_UNREAD,
    PHP_UNREAD_ROOT
};

enum {
    PHP_KIND_SHIFT = 8,
    PHP_KIND_MASK = 7,
    PHP_FIRST_LINE_SHIFT = 11,
    PHP_LINE_BITS = 19, // what an aligned 48-bit address leaves of `position`
    PHP_LINE_MASK = (1 << PHP_LINE_BITS) - 1,
    PHP_MAX_TEXT = 8192
};

_Static_assert(1 << PHP_KIND_SHIFT == RUNTIME_FRAME_OWN_FLAGS, "the kind is the first own flag");

/** Names differ most at their ends, as namespaces and folders come first. */
struct php_tail {
    __u64 words[4];
};

WALK_INLINE __u32 php_digest(const struct php_tail *tail, __u64 len)
{
    const __u64 odd = 0x9e3779b97f4a7c15;
    __u64 sum = len * odd;
    for (int i = 0; i < 4; i++)
        sum = (sum ^ (sum >> 29) ^ tail->words[i]) * odd;
    return (sum >> 32) | 1;
}

/** Of digests, with 0 for a string that the frame does not have. */
WALK_INLINE __u32 php_check(__u32 code, __u32 owner, __u32 file)
{
    return code + owner * 31 + file * 1021;
}

WALK_INLINE int php_is_text(const struct php_string *string)
{
    return (string->type & PHP_TYPE_MASK) == PHP_STRING_TYPE && string->len <= PHP_MAX_TEXT;
}

/** Gives 0 for what is not a readable string. */
WALK_INLINE __u32 php_read_digest(struct walk *walk, __u64 runtime_addr)
{
    struct php_string string;
    if (!walk_read_fixed(walk, runtime_addr, &string, sizeof string) || !php_is_text(&string))
        return 0;
    struct php_tail tail = {0};
    __u64 end = runtime_addr + sizeof string + string.len;
    __u64 len = string.len < sizeof tail ? string.len : sizeof tail;
    return walk_read_fixed(walk, end - len, &tail, len) ? php_digest(&tail, string.len) : 0;
}

/** The next closure gets the memory of the last, so its function changes as fast as a stack. */
WALK_INLINE int php_read_function(struct walk *walk, const struct php_call *call, __u32 offset,
                                  void *out, __u32 len)
{
    if (call->flags & PHP_CALL_IS_CLOSURE)
        return walk_read(walk, call->function + offset, out, len);
    return walk_read_fixed(walk, call->function + offset, out, len);
}

/** Gives 0 if neither op is the function's, as when a frame has yet to save one. */
WALK_INLINE __u64 php_find_op(const struct php_layout *layout, struct walk *walk,
                              const struct php_call *call, __u64 live_op)
{
    __u32 count;
    __u64 ops;
    php_read_function(walk, call, layout->function.ops, &ops, sizeof ops);
    php_read_function(walk, call, layout->function.op_count, &count, sizeof count);
    __u64 size = (__u64)count * PHP_OP_SIZE;
    __u64 op = live_op - ops < size && (live_op - ops) % PHP_OP_SIZE == 0 ? live_op : call->op;
    return op - ops < size && (op - ops) % PHP_OP_SIZE == 0 ? op : 0;
}

/**
 * Whether a frame whose saved op is not its function's was read as it changed. A caller has saved
 * one of its own, or during an exception one that lies among the globals.
 */
WALK_INLINE int php_is_torn(const struct walk *walk, const struct php_call *call)
{
#ifdef __bpf__
    (void)walk, (void)call; // the thread stands still
    return 0;
#else
    return walk->stage != PHP_AT_LEAF && call->op - walk->thread >= PHP_MAX_GLOBALS_SIZE;
#endif
}

WALK_INLINE enum php_kind php_kind_of(const struct php_call *call,
                                      const struct php_function *function)
{
    if (function->name)
        return PHP_NAMED;
    if (!call->caller)
        return PHP_MAIN;
    return function->type == PHP_EVAL_CODE ? PHP_EVAL : PHP_INCLUDE;
}

/** Fills in the frame of a call. `live_op` is what the VM's register holds, or 0. */
WALK_INLINE int php_read_code(const struct php_layout *layout, struct walk *walk,
                              const struct php_call *call, __u64 live_op,
                              struct runtime_frame *frame)
{
    struct php_function function;
    if (!php_read_function(walk, call, 0, &function, sizeof function))
        return 0;
    int is_internal = function.type == PHP_INTERNAL_FUNCTION;
    if (!is_internal && function.type != PHP_USER_FUNCTION && function.type != PHP_EVAL_CODE)
        return 0;
    if (!is_internal && (call->flags & layout->call_is_top))
        frame->flags |= RUNTIME_FRAME_IS_ENTRY;

    // The bottom of a fiber, or a call that is about to become __call().
    if (is_internal ? !function.name : function.flags & layout->function_is_trampoline) {
        frame->flags |= RUNTIME_FRAME_IS_HIDDEN;
        return 1;
    }

    struct php_source source = {0};
    __u32 file = 0, owner = 0;
    if (!is_internal) {
        php_read_function(walk, call, layout->function.source, &source, sizeof source);
        if (!(file = php_read_digest(walk, source.file)))
            return 0;
        __u64 op = php_find_op(layout, walk, call, live_op);
        __u32 line = 0;
        if (op)
            walk_read_fixed(walk, op + layout->op_line, &line, sizeof line);
        else if (php_is_torn(walk, call))
            return 0;
        __u32 distance = line - source.first_line;
        frame->position =
            (source.file >> 3 << PHP_LINE_BITS) | (distance <= PHP_LINE_MASK ? distance : 0);
    }
    if (function.name && function.scope) {
        frame->owner = walk_fixed_word(walk, function.scope + layout->class_name);
        if (!(owner = php_read_digest(walk, frame->owner)))
            return 0;
    }
    __u32 code = function.name ? php_read_digest(walk, function.name) : file;
    frame->code = function.name ? function.name : source.file;
    frame->check = php_check(code, owner, file);
    frame->flags |= php_kind_of(call, &function) << PHP_KIND_SHIFT | source.first_line
                                                                         << PHP_FIRST_LINE_SHIFT;
    return code != 0;
}

/** Returns the address of the string that names a frame's file, or 0. */
WALK_INLINE __u64 php_file_of(const struct runtime_frame *frame)
{
    return frame->position >> PHP_LINE_BITS << 3;
}
