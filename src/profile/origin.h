// What kind of code a frame is, and which module it belongs to, as far as its names tell.
#pragma once

#include "profile/frames.h"

enum code_kind {
    CODE_NATIVE,
    CODE_INTERPRETED, // or compiled as it runs
    CODE_KERNEL
};

enum code_kind frame_kind(const struct frame *frame);

/** Returns "native", "interpreted" or "kernel". */
const char *code_kind_name(enum code_kind kind);

/** Appends the package or the crate, or else the binary or the source folder. Perhaps nothing. */
void frame_module(const struct frame *frame, struct buf *out);
