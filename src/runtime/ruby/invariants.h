// What is the same in every supported Ruby, and so is in no row. The probe that makes the rows
// checks each of these against the headers.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include <linux/types.h>

/** The low bits of an object's first word. The VM's own objects have a second type above them. */
enum mri_type {
    MRI_TYPE_MASK = 0x1f,
    MRI_CLASS = 0x02,
    MRI_MODULE = 0x03,
    MRI_STRING = 0x05,
    MRI_ARRAY = 0x07,
    MRI_MOVED = 0x1e, // by compaction, which has yet to update what points here

    MRI_INTERNAL_MASK = 0xf01f,
    MRI_SPECIAL_VARIABLES = 0x201a,
    MRI_METHOD_ENTRY = 0x601a,
    MRI_ISEQ = 0x701a,
};

/** The flags of an environment, which also say what kind of frame it belongs to. */
enum mri_env_flag {
    MRI_FRAME_KIND_MASK = 0x7fff0001,
    MRI_FRAME_METHOD = 0x11110001,
    MRI_FRAME_TOP = 0x44440001,
    MRI_FRAME_C_METHOD = 0x55550001,
    MRI_FRAME_C_BLOCK = 0x66660001,
    MRI_FRAME_RESCUE = 0x78880001,
    MRI_FRAME_DUMMY = 0x79990001,

    MRI_ENV_IS_LOCAL = 0x02,   // not nested in another
    MRI_ENV_IS_ESCAPED = 0x04, // moved from the stack to the heap
    MRI_FRAME_ENDS_LOOP = 0x20,
};

enum mri_iseq_kind {
    MRI_ISEQ_METHOD = 1,
    MRI_ISEQ_BLOCK = 2,
    MRI_ISEQ_CLASS = 3,
    MRI_ISEQ_RESCUE = 4,
    MRI_ISEQ_ENSURE = 5,
    MRI_ISEQ_MAIN = 7,
};

enum {
    MRI_ID_SHIFT = 4, // gives the serial number of any id but an operator's
};

// Each of these is the start of a larger struct.

struct mri_context {
    __u64 stack, stack_words, frame;
};

struct mri_frame {
    __u64 pc, sp, iseq, self, ep;
};

/** A frame's `ep` points at the last word. */
struct mri_env {
    __u64 method, outer, flags;
};

/** Special variables have their method entry in `link`. */
struct mri_method {
    __u64 flags, link, definition, called_id, owner;
};

struct mri_definition {
    __u64 kind, iseq, unused[2], id;
};

struct mri_iseq {
    __u64 flags, wrapper, body;
};

struct mri_body {
    __u32 kind, words;
    __u64 instructions, parameters[6];
    __u64 path, base_label, label;
    __u32 first_line, unused;
};

struct mri_line_table {
    __u64 entries, unused;
    __u32 count, padding;
    __u64 ranks;
};

/** The probe cannot see this one. Finding it in a process is the test. */
struct mri_symbols {
    __u64 count, by_name, chunks;
};
