// An ELF file in memory with only the DWARF sections that names need, uncompressed.
//
// Given the real file, elfutils would inflate every section, not know zstd, and open whatever
// paths the file names. Plain sections are mapped, so only the pages that are read take memory.
#pragma once

#include "symbol/elf_file.h"

/** A zeroed image is empty. */
struct dwarf_image {
    char *data;
    size_t len;
};

/** False if the file has no such section, or they are damaged or too large. */
bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *elf);
void dwarf_image_deinit(struct dwarf_image *image);
