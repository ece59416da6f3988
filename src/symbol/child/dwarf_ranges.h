// Sorted address ranges, each of which belongs to a DWARF unit or function.
#pragma once

#include <elfutils/libdw.h>

#include "base/vec.h"

struct range {
    uint64_t start, end;
    Dwarf_Off owner;
};

typedef VEC(struct range) range_list;

/** These leave out what the linker discarded, and what does not fit in memory. */
void ranges_add(range_list *list, uint64_t start, uint64_t end, Dwarf_Off owner);
void ranges_add_die(range_list *list, Dwarf_Die *die, Dwarf_Off owner);

void ranges_sort(range_list *list);

/** Returns the range that holds an address, or NULL. */
const struct range *ranges_find(const range_list *list, uint64_t elf_vaddr);
