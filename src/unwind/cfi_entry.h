// One frame description entry (FDE), together with the common entry (CIE) that it refers to.
#pragma once

#include "base/reader.h"
#include "unwind/cfi.h"

struct cfi_entry {
    uint64_t start, end; // the code that it covers, as ELF addresses
    uint64_t code_alignment, return_column;
    int64_t data_alignment;
    uint8_t pointer_encoding;
    bool is_signal_frame;
    struct reader common_program, program; // over the whole section, so `pos` is an offset in it
};

/** Finds and reads the entry that covers an address. */
bool cfi_find_entry(const struct cfi_table *table, uint64_t elf_vaddr, struct cfi_entry *entry);

/** Reads a DW_EH_PE pointer. `r` must span a section that begins at `section_vaddr`. */
uint64_t cfi_read_pointer(struct reader *r, uint8_t encoding, uint64_t section_vaddr);
