// The kernel's function names, from a file in the format of /proc/kallsyms.
#pragma once

#include "base/buf.h"
#include "base/vec.h"

enum {
    KERNEL_NAME_SIZE = 512
};

/** A run of neighbouring symbols, each stored as its difference from the one before. */
struct kernel_block {
    uint64_t start;
    uint32_t offset, count;
};

/** A zeroed table is empty, and so is one whose addresses the kernel hides from this user. */
struct kernel_symbols {
    VEC(struct kernel_block) blocks;
    struct buf packed;
    uint64_t text_start, text_size; // the kernel's own code, without modules and BPF programs
};

/** Replaces the table's content. */
struct pyro_error *kernel_symbols_load(struct kernel_symbols *table, const char *path);
void kernel_symbols_deinit(struct kernel_symbols *table);

/** Copies the symbol of the function at an address. False if there is none. */
bool kernel_symbols_find(const struct kernel_symbols *table, uint64_t runtime_addr,
                         char name[KERNEL_NAME_SIZE]);

static inline bool kernel_symbols_in_text(const struct kernel_symbols *table, uint64_t runtime_addr)
{
    return runtime_addr - table->text_start < table->text_size;
}
