// The name of the function that a DWARF entry describes.
#pragma once

#include <elfutils/libdw.h>

#include "base/arena.h"
#include "symbol/source_frame.h"

/** Sets a frame's name and system_name, or leaves them. `language` is the DW_LANG_* of the code. */
void frame_set_dwarf_name(struct source_frame *frame, Dwarf_Die *function, int language,
                          struct arena *strings);
