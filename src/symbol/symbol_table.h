// The function symbols of a module, gathered from any number of ELF symbol tables.
#pragma once

#include "base/vec.h"
#include "symbol/elf_file.h"

struct symbol {
    uint64_t start;
    const char *name; // without a version
    uint32_t size;    // for a label, the most that it can cover
    bool is_label;    // it has no size of its own, as is common in assembly
    bool is_local, is_weak;
};

struct symbol_focus {
    uint64_t start;         // an address that will be looked up
    uint64_t last_function; // the start of the last one up to there
};

/** A zeroed table is empty and ready. Add to it, then sort it, then look addresses up. */
struct symbol_table {
    VEC(struct symbol) symbols;
    VEC(char *) string_tables;
    size_t string_bytes;
    VEC(struct symbol_focus) foci; // if there are any, it can name only those
};

/**
 * Has an empty table take only the symbols that may name these addresses. Adding is then two quick
 * passes over the file, in memory that does not grow with it. False when out of memory.
 */
bool symbol_table_focus(struct symbol_table *table, const uint64_t *elf_vaddrs, size_t count);

/** Adds .symtab. False if there is none. What is damaged or does not fit in memory is left out. */
bool symbol_table_add_full(struct symbol_table *table, const struct elf_file *elf);

/** Adds the dynamic symbols, also of a file without sections. */
void symbol_table_add_dynamic(struct symbol_table *table, const struct elf_file *elf);

/** Sorts the symbols, and keeps of several names for one function the one people know best. */
void symbol_table_sort(struct symbol_table *table);

/**
 * Gives the name of each function that only jumps elsewhere to the jump's target too, unless that
 * has its own. The vdso's exported functions are like that. The table must be sorted, and stays so.
 */
void symbol_table_follow_jumps(struct symbol_table *table, const struct elf_file *elf);

/**
 * Returns the name of the function at an address, or NULL. `function_start` is where the CFI entry
 * around the address begins, or 0 if there is none: a label names only the entry that it lies in.
 */
const char *symbol_table_find(const struct symbol_table *table, uint64_t elf_vaddr,
                              uint64_t function_start);

/** Returns the next address at which a symbol begins or ends, or UINT64_MAX. */
uint64_t symbol_table_next_change(const struct symbol_table *table, uint64_t elf_vaddr);

/** Returns how much memory it holds. */
size_t symbol_table_bytes(const struct symbol_table *table);

void symbol_table_deinit(struct symbol_table *table);
