// Files, lines and inlined calls from DWARF, through elfutils. Units are read as they are needed.
#pragma once

#include "base/arena.h"
#include "symbol/elf_file.h"
#include "symbol/source_frame.h"

struct dwarf_reader;

/** `alt` is the file that dwz moved shared parts to, or NULL. Returns NULL without usable DWARF. */
struct dwarf_reader *dwarf_reader_create(const struct elf_file *elf, const struct elf_file *alt);
void dwarf_reader_destroy(struct dwarf_reader *reader);

/**
 * False if no unit covers the address. The first frame's name is "" where DWARF has only lines. The
 * frames' strings live as long as the reader and `strings`.
 */
bool dwarf_reader_describe(struct dwarf_reader *reader, uint64_t elf_vaddr, struct arena *strings,
                           struct source_frames *out);
