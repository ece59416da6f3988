// Names the stubs through which a module calls functions that the loader finds for it.
#pragma once

#include "base/arena.h"
#include "symbol/symbol_table.h"

/** Returns the symbol that the stub at an address leads to, or NULL if there is no stub. */
const char *plt_find_target(const struct elf_file *elf, const struct symbol_table *symbols,
                            uint64_t elf_vaddr, struct arena *strings);

/** Returns the address whose symbol names another: that one itself, but for an ifunc's stub. */
uint64_t plt_named_after(const struct elf_file *elf, uint64_t elf_vaddr);

/** Returns the next address that may be in another stub, or UINT64_MAX. */
uint64_t plt_next_change(const struct elf_file *elf, uint64_t elf_vaddr);
