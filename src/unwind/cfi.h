// A module's call frame information: .eh_frame or .debug_frame, and an index into it.
#pragma once

#include "base/error.h"
#include "base/pager.h"

struct unwind_rule;

/** Bytes of a module, and the address that the ELF file gives them. */
struct cfi_section {
    const uint8_t *data;
    size_t len;
    uint64_t elf_vaddr;
    struct pager *pager; // or NULL
};

/** A zeroed table has no entries. It borrows its sections, which may hold anything. */
struct cfi_table {
    struct cfi_section frames;
    bool is_debug_frame;

    // Sorted pairs of 32-bit function start and entry address, as in .eh_frame_hdr.
    const uint8_t *index;
    size_t index_count;
    struct pager *index_pager; // of the header, in which the index is at `index_offset`
    size_t index_offset;
    uint64_t function_base, entry_base;
    void *own_index;
};

/** Returns where the .eh_frame of this .eh_frame_hdr begins, or 0: for files without sections. */
uint64_t cfi_header_frames_vaddr(struct cfi_section header);

/** Sets up .eh_frame. When `header` (.eh_frame_hdr) is empty or unusable, builds an index. */
struct pyro_error *cfi_table_init(struct cfi_table *table, struct cfi_section frames,
                                  struct cfi_section header);
/** The same, but false rather than building an index. It needs no deinit. Signal-safe. */
bool cfi_table_init_indexed(struct cfi_table *table, struct cfi_section frames,
                            struct cfi_section header);

struct pyro_error *cfi_table_init_debug_frame(struct cfi_table *table, struct cfi_section frames);
void cfi_table_deinit(struct cfi_table *table);

/** Gives the bounds of the entry that covers an address, normally one function. Signal-safe. */
bool cfi_find_function(const struct cfi_table *table, uint64_t elf_vaddr, uint64_t *start,
                       uint64_t *end);

/** Works out the rule at an address. It points into the table's bytes. Signal-safe. */
bool cfi_find_rule(const struct cfi_table *table, uint64_t elf_vaddr, struct unwind_rule *rule);
