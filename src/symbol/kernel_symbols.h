// The kernel's function names, from a file in the format of /proc/kallsyms.
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/** Packed, as there are some 100,000. */
struct __attribute__((packed, aligned(4))) kernel_symbol {
    uint64_t start;
    uint32_t name; // an offset into `names`, or UINT32_MAX where the code before it ends
};

/** A zeroed table is empty, and so is one whose addresses the kernel hides from this user. */
struct kernel_symbols {
    VEC(struct kernel_symbol) symbols;
    struct buf names;
    uint64_t text_start, text_end; // the kernel's own code, without modules and BPF programs
};

/** Replaces the table's content. */
struct pyro_error *kernel_symbols_load(struct kernel_symbols *table, const char *path);
void kernel_symbols_deinit(struct kernel_symbols *table);

/** Returns the function's symbol, or NULL. */
const char *kernel_symbols_find(const struct kernel_symbols *table, uint64_t runtime_addr);

static inline bool kernel_symbols_in_text(const struct kernel_symbols *table, uint64_t runtime_addr)
{
    return table->text_start && runtime_addr >= table->text_start && runtime_addr < table->text_end;
}
