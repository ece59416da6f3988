// The files, lines and inlined calls that a binary's DWARF gives for an address.
//
// The file may hold anything, and may change. Only the units that are asked about are read, and
// nothing is kept for each row or entry, so memory follows the code that ran, not the file's size.
// Threads: one at a time.
#pragma once

#include "base/arena.h"
#include "profile/source_frame.h"
#include "symbol/elf_file.h"

struct dwarf;

/**
 * Borrows the files. `alt` is the one that dwz moved shared parts to, or NULL. What does not fit in
 * `max_bytes` is left out. Returns NULL when out of memory.
 */
struct dwarf *dwarf_open(const struct elf_file *elf, const struct elf_file *alt, size_t max_bytes);
void dwarf_close(struct dwarf *dwarf);
DEFINE_RELEASE(dwarf_release, struct dwarf, dwarf_close)

/**
 * Gives at least one frame, whose name is "" where there are only lines, or leaves `out` alone if
 * no unit covers the address. The frames' strings are in `strings`. Rising addresses are quickest.
 */
void dwarf_describe(struct dwarf *dwarf, uint64_t elf_vaddr, struct arena *strings,
                    struct source_frames *out);

/** Returns the next address that dwarf_describe() may describe differently, or UINT64_MAX. */
uint64_t dwarf_next_change(struct dwarf *dwarf, uint64_t elf_vaddr);

/** Frees what is quick to read again, and returns how many bytes are still held. */
size_t dwarf_rest(struct dwarf *dwarf);
