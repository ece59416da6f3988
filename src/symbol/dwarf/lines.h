// A unit's line table. Its rows are not kept: only the state of its program at every so many.
#pragma once

#include "symbol/dwarf/form.h"
#include "symbol/dwarf/ranges.h"

struct source_path {
    struct value name;
    uint64_t folder;
};

typedef VEC(struct source_path) path_list;

/** The registers of the line program, and where its next instruction is. */
struct line_state {
    uint64_t pos, address;
    uint32_t file, line;
};

/** A zeroed table has no lines. */
struct line_table {
    path_list folders, files; // by the numbers that the unit uses

    struct cursor program;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    uint8_t operand_counts[256];

    VEC(struct line_state) marks;
    range_list stretches; // each is owned by the mark that it begins at
};

/** `table` must be zeroed. What is damaged or beyond the budget is left out. */
void line_table_init(struct line_table *table, struct sections *sections, uint64_t offset);
void line_table_deinit(struct line_table *table, struct budget *budget);

bool line_table_find(const struct line_table *table, uint64_t address, struct line_state *out);

/** Returns the next address at which a row begins or ends, or UINT64_MAX. */
uint64_t line_table_next_change(const struct line_table *table, uint64_t address);
