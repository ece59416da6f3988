// The files, lines and inlined calls that a DWARF unit gives for an address.
#pragma once

#include "base/arena.h"
#include "symbol/child/dwarf_units.h"
#include "symbol/source_frame.h"

/**
 * Gives at least one frame, whose name is "" where the unit has only lines. The frames' strings
 * live as long as the unit and `strings`.
 */
void dwarf_unit_describe(struct dwarf_unit *unit, uint64_t elf_vaddr, struct arena *strings,
                         struct source_frames *out);
