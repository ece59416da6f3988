// The function table (pclntab) that Go 1.16 to 1.26 put in every binary, and stripping leaves.
// Threads: any, once it is loaded.
#pragma once

#include "profile/source_frame.h"
#include "symbol/file_part.h"
#include "symbol/module.h"

/** The first version of Go with each layout. */
enum go_layout {
    GO_1_16,
    GO_1_18,
    GO_1_20,
};

enum {
    GO_HEADER_SIZE = 72
};

struct go_header {
    enum go_layout layout;
    uint8_t pc_quantum;
    uint64_t function_count;
    uint64_t names, units, files, pc_values, functions; // offsets from the header, in this order
};

/** A zeroed table has no functions. */
struct go_table {
    struct go_header header;
    struct file_part bytes;     // from the header to the last function's record
    uint64_t text_vaddr;        // what functions' addresses are relative to
    uint64_t funcdata_vaddr;    // the same for their trees of inlined calls
    const struct elf_file *elf; // holds those trees
};

/** False if these bytes do not begin a table. */
bool go_header_parse(struct reader bytes, struct go_header *out);

/** Finds a file's table, and opens it as by file_part_open(). Without one, `table` is zeroed. */
void go_table_load(struct go_table *table, const struct elf_file *elf, struct table_budget *budget);
void go_table_deinit(struct go_table *table);

bool go_table_find_frame(const struct go_table *table, uint64_t elf_vaddr, struct go_frame *out);

/** Gives names, files and lines, which live as long as the table. False for other code. */
bool go_table_describe(const struct go_table *table, uint64_t elf_vaddr, struct source_frames *out);

/** Returns the next address that may get another description, or UINT64_MAX. */
uint64_t go_table_next_change(const struct go_table *table, uint64_t elf_vaddr);
