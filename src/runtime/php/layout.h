// Where PHP keeps things. See scripts/layouts/php.c, which also checks the structs below.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include <linux/types.h>

/** What differs between versions. */
struct php_layout {
    __u32 major, minor;
    __u32 api; // patch releases share it, as extensions are built against it
    __u32 call_is_top, call_is_generator, function_is_trampoline;
    struct {
        __u16 current_frame, stack_page_size;
    } globals;
    struct {
        __u16 ops, op_count, source;
    } function;
    struct {
        __u16 frame, parent, child_count, only_child;
    } generator;
    __u16 class_name, op_line;
};

// The rest is alike in every version, and is read in one piece.

enum {
    PHP_OP_SIZE = 32,
    PHP_STRING_TYPE = 6,
    PHP_TYPE_MASK = 0xf,
    PHP_CALL_IS_CLOSURE = 1 << 22,
    PHP_MAX_GLOBALS_SIZE = 4096,

    PHP_INTERNAL_FUNCTION = 1,
    PHP_USER_FUNCTION = 2,
    PHP_EVAL_CODE = 4
};

/** The start of a zend_execute_data. */
struct php_call {
    __u64 op, pending_call;
    __u64 result; // in a generator's frame, the generator
    __u64 function, object;
    __u32 flags, argument_count;
    __u64 caller;
};

/** The start of a zend_function. */
struct php_function {
    __u8 type, argument_flags[3];
    __u32 flags;
    __u64 name, scope;
};

/** The part of a zend_op_array at `function.source`. */
struct php_source {
    __u64 file;
    __u32 first_line, last_line;
};

/** What comes before the bytes of a zend_string. */
struct php_string {
    __u32 references, type;
    __u64 hash, len;
};
