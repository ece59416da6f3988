// The name of the function that a DWARF entry describes.
#pragma once

#include "profile/source_frame.h"
#include "symbol/dwarf/unit.h"

/** Sets a frame's name, system_name and start_line, or leaves them. */
void frame_set_dwarf_name(struct source_frame *frame, const struct entry *function,
                          struct arena *strings);
