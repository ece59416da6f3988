// Finds the DWARF unit of an address, and opens it with elfutils.
//
// elfutils keeps over a kilobyte for each unit before the one that it reads, and frees nothing
// until the end: for glibc, more than the DWARF itself takes. So unless units refer to each other,
// it is shown one unit at a time, and only the last few stay open.
#pragma once

#include "base/map.h"
#include "symbol/child/dwarf_image.h"
#include "symbol/child/dwarf_ranges.h"

struct dwarf_view {
    Elf *elf;
    Dwarf *dwarf;
};

struct dwarf_unit {
    struct dwarf_view own; // unless it is part of the whole
    Dwarf *dwarf;
    Dwarf_Die die;
    range_list functions; // for the caller to fill; freed with the unit
    bool has_functions;
};

struct dwarf_units {
    struct dwarf_image image, alt_image;
    struct dwarf_view whole, alt;
    range_list ranges;   // owned by the units' offsets
    bool has_every_unit; // not only those that .debug_aranges lists
    struct map open;     // an offset -> struct dwarf_unit *
};

/**
 * `units` must be zeroed. `alt` is the file that dwz moved shared parts to, or NULL. Without usable
 * DWARF there are no units.
 */
void dwarf_units_init(struct dwarf_units *units, const struct elf_file *elf,
                      const struct elf_file *alt);
void dwarf_units_deinit(struct dwarf_units *units);

/** Returns the unit that covers an address, valid until the next call, or NULL. */
struct dwarf_unit *dwarf_units_find(struct dwarf_units *units, uint64_t elf_vaddr);
