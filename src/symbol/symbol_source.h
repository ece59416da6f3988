// Finds where an ELF file keeps its tables of symbols.
#pragma once

#include "symbol/elf_file.h"

/** Offsets and lengths in the file, as it claims them. */
struct symbol_source {
    uint64_t symbols, symbols_len, strings, strings_len;
    bool is_full;
};

/** Finds .symtab. */
bool symbol_source_full(const struct elf_file *elf, struct symbol_source *out);

/** Finds the dynamic symbols, also of a file without sections. */
bool symbol_source_dynamic(const struct elf_file *elf, struct symbol_source *out);

/** Returns the size of both, with their strings. */
uint64_t symbol_source_bytes(const struct elf_file *elf);
