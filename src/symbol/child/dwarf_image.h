// An ELF file in memory with only the DWARF sections that names need, uncompressed.
//
// Given the real file, elfutils would inflate every section, not know zstd, and open whatever
// paths the file names. Plain sections are mapped, so only the pages that are read take memory.
#pragma once

#include "symbol/elf_file.h"

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_ARANGES,
    DWARF_LINE,
    DWARF_LINE_STR,
    DWARF_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_SECTION_COUNT,
};

/** A zeroed image is empty. */
struct dwarf_image {
    char *data;
    size_t len;
    struct reader sections[DWARF_SECTION_COUNT];
};

/** False if the file has no such section, or they are damaged or too large. */
bool dwarf_image_init(struct dwarf_image *image, const struct elf_file *elf);
void dwarf_image_deinit(struct dwarf_image *image);

/** Makes .debug_info seem to be only this part of it, to whoever opens the image from now on. */
void dwarf_image_narrow_info(struct dwarf_image *image, size_t offset, size_t len);
