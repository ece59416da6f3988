// Where one version of CPython keeps things. Every field is a __u32: a byte offset unless it says
// otherwise, and 0 if the version has no such thing. scripts/layouts/python.c fills them in.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include <linux/types.h>

/** The part that a walk needs. */
struct python_stack_layout {
    struct {
        __u32 interpreters; // the newest; the main one is last
        __u32 gil_holder;   // up to 3.11
    } runtime;
    struct {
        __u32 next, threads;
    } interpreter;
    struct {
        __u32 next, interpreter, pthread, tid;
        __u32 frame;      // the innermost; in 3.11 and 3.12 the cframe has it
        __u32 cframe;     // 3.10 to 3.12: a record in the native frame of the innermost loop
        __u32 base_frame; // from 3.15: lies under all frames, and is none itself
        __u32 status, active_bit;
        __u32 tracing;
    } thread;
    struct {
        __u32 frame, previous;
    } cframe;
    struct {
        __u32 code, previous;

        // Up to 3.10, where frames are objects and each has its own call of the loop.
        __u32 index, index_unit, globals, generator, state, running_state;

        // From 3.11.
        __u32 instruction, owner, generator_owner, copy_index;
        __u32 is_entry;   // in 3.11
        __u32 shim_owner; // from 3.12: this owner and above mark a call of the loop
    } frame;
    struct {
        __u32 frame, state, running_state; // in 3.11
    } generator;
    struct {
        __u32 first_line, file, name, qualified_name, lines, flags, version;
        __u32 bytecode;           // from 3.11
        __u32 copies, first_copy; // free-threaded, from 3.14: each thread's own bytecode
    } code;
    struct {
        __u32 type; // the size of a variable object follows it
        __u32 string_hash;
    } object;
};

struct python_layout {
    struct python_stack_layout stack;
    __u32 modules; // of an interpreter
    struct {
        __u32 name, flags, basic_size, dict, dict_offset, shared_keys;
    } type;
    struct {
        __u32 length, state, kind_unit, compact_bit, ascii_bit, ascii_data, data;
    } string;
    __u32 bytes_data, tuple_items;
    struct {
        __u32 used, keys, values, first_value;
    } dict;
    struct {
        __u32 count, indices;
        __u32 size;                   // up to 3.10
        __u32 log2_index_bytes, kind; // from 3.11
    } keys;
    struct {
        // From 3.11, counted back from the object. Values that are tagged share the dict's word.
        __u32 dict_before, values_before, values_tag;
        __u32 managed_flag, inline_flag;
    } instance;
    struct {
        __u32 code, qualified_name, closure, cell_content; // up to 3.10
    } function;
};

struct python_row {
    __u32 minor, is_free_threaded;
    struct python_layout layout;

    /** From 3.13: where the table at the start of _PyRuntime has each field, if it does. */
    struct python_layout published;
};
