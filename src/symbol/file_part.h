// A copy of a table in a binary. Under a budget it is made a page at a time, so that a huge binary
// costs only what its hot code needs. Threads: any.
#pragma once

#include <stdatomic.h>

#include "base/pager.h"
#include "symbol/elf_file.h"

/** Memory that the tables of many modules share. Pages that do not fit are not read. */
struct table_budget {
    size_t limit;
    atomic_size_t used;
    atomic_bool has_refused;
};

/** A zeroed part is empty. */
struct file_part {
    uint8_t *data;
    size_t len;
    struct file_pages *pages; // NULL if all of it has been read
};

/** `budget` may be NULL. It and `elf` must outlive the part, which is empty after a failure. */
void file_part_open(struct file_part *part, const struct elf_file *elf, uint64_t file_offset,
                    uint64_t len, struct table_budget *budget);
void file_part_deinit(struct file_part *part);

/** Returns what readers of the part must tell, or NULL. */
struct pager *file_part_pager(const struct file_part *part);
