// One module's symbols and DWARF, and how their answers combine.
#pragma once

#include "symbol/dwarf/dwarf.h"
#include "symbol/symbol_table.h"

/** A zeroed namer knows no names. */
struct namer {
    const struct elf_file *binary; // borrowed, for its PLT; may be NULL
    struct symbol_table symbols;
    struct dwarf *dwarf; // for the caller to open, if it wants lines; closed with the namer
};

/** Sets `binary` and loads its symbols. `debug` is what was stripped from it, or NULL. */
void namer_load_symbols(struct namer *namer, const struct elf_file *binary,
                        const struct elf_file *debug, bool is_vdso);

/** Frees the namer, and leaves it zeroed. */
void namer_deinit(struct namer *namer);

/**
 * `function_start` is by the CFI, or 0. The frames' strings are in `strings` or the namer. The
 * first name may be "".
 */
void namer_describe(struct namer *namer, uint64_t elf_vaddr, uint64_t function_start,
                    struct arena *strings, struct source_frames *out);

/** Returns the next address that may get another description, or UINT64_MAX. */
uint64_t namer_next_change(struct namer *namer, uint64_t elf_vaddr);
