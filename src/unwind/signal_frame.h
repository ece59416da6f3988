// The frame that the kernel pushes to run a signal handler. One definition per architecture.
#pragma once

#include "unwind/cursor.h"

/** The code that a handler returns to, which calls rt_sigreturn. */
extern const uint8_t sigreturn_stub[];
extern const size_t sigreturn_stub_len;

/** Where each DWARF register is saved, and after them the pc, in bytes from the stub's sp. */
extern const uint16_t signal_frame_offsets[DWARF_REG_COUNT + 1];
