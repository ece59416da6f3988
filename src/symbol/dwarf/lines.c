#include "symbol/dwarf/lines.h"

#include "symbol/dwarf/codes.h"

enum {
    ROWS_PER_MARK = 64,
    MAX_PATH_FIELDS = 16,
};

// Before DWARF 5 they are numbered from 1, and folder 0 is the unit's own.
static void read_old_paths(struct cursor *c, path_list *paths, bool are_files)
{
    c->failed |= !budget_push(c->sections->budget, paths, (struct source_path){0});
    while (!c->failed) {
        struct source_path path = {.name = {c->pos, VALUE_STRING, DWARF_LINE}};
        if (!cursor_skip_string(c))
            return;
        if (are_files) {
            path.folder = cursor_uleb(c);
            cursor_uleb(c); // its time
            cursor_uleb(c); // its size
        }
        c->failed |= !budget_push(c->sections->budget, paths, path);
    }
}

static void read_paths(struct cursor *c, path_list *paths, struct encoding encoding)
{
    uint64_t contents[MAX_PATH_FIELDS], forms[MAX_PATH_FIELDS];
    size_t field_count = cursor_number(c, 1);
    c->failed |= field_count > MAX_PATH_FIELDS;
    if (c->failed)
        return;
    for (size_t i = 0; i < field_count; i++) {
        contents[i] = cursor_uleb(c);
        forms[i] = cursor_uleb(c);
    }
    for (uint64_t left = cursor_uleb(c); left && !c->failed; left--) {
        struct source_path path = {0};
        for (size_t i = 0; i < field_count; i++) {
            struct value value = form_read(c, forms[i], encoding);
            if (contents[i] == DW_LNCT_path)
                path.name = value;
            else if (contents[i] == DW_LNCT_directory_index)
                path.folder = value.number;
        }
        c->failed |= !path.name.kind || !budget_push(c->sections->budget, paths, path);
    }
}

static bool read_header(struct line_table *table, struct cursor section)
{
    struct encoding encoding;
    table->program = cursor_contribution(&section, &encoding.offset_size);
    encoding.version = (uint16_t)cursor_number(&table->program, 2);
    if (encoding.version < 2 || encoding.version > 5)
        return false;
    cursor_skip(&table->program, encoding.version >= 5 ? 2 : 0); // sizes of addresses and segments
    struct cursor c =
        cursor_sub(&table->program, cursor_number(&table->program, encoding.offset_size));
    table->instruction_size = (uint8_t)cursor_number(&c, 1);
    cursor_skip(&c, encoding.version >= 4 ? 2 : 1); // operations per instruction; is_stmt
    table->line_base = (int8_t)cursor_number(&c, 1);
    table->line_range = (uint8_t)cursor_number(&c, 1);
    table->opcode_base = (uint8_t)cursor_number(&c, 1);
    for (size_t opcode = 1; opcode < table->opcode_base; opcode++)
        table->operand_counts[opcode] = (uint8_t)cursor_number(&c, 1);
    if (encoding.version >= 5) {
        read_paths(&c, &table->folders, encoding);
        read_paths(&c, &table->files, encoding);
    } else {
        read_old_paths(&c, &table->folders, false);
        read_old_paths(&c, &table->files, true);
    }
    return !c.failed && table->line_range && table->opcode_base;
}

enum row {
    NO_ROW,
    ROW,
    END_OF_SEQUENCE, // its address is the first after the sequence
};

static enum row run_extended(struct cursor *c, struct line_state *state)
{
    struct cursor operands = cursor_sub(c, cursor_uleb(c));
    uint64_t opcode = cursor_number(&operands, 1);
    if (opcode == DW_LNE_set_address)
        state->address = cursor_number(&operands, ADDRESS_SIZE);
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

static uint64_t special_advance(const struct line_table *table, uint8_t opcode)
{
    return (uint64_t)((opcode - table->opcode_base) / table->line_range) * table->instruction_size;
}

static enum row run_instruction(const struct line_table *table, struct cursor *c,
                                struct line_state *state)
{
    uint8_t opcode = (uint8_t)cursor_number(c, 1);
    if (opcode >= table->opcode_base) {
        state->address += special_advance(table, opcode);
        state->line +=
            (uint32_t)(table->line_base + (opcode - table->opcode_base) % table->line_range);
        return ROW;
    }
    switch (opcode) {
    case DW_LNS_extended_op:
        return run_extended(c, state);
    case DW_LNS_copy:
        return ROW;
    case DW_LNS_advance_pc:
        state->address += cursor_uleb(c) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(c);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_uleb(c);
        break;
    case DW_LNS_const_add_pc:
        state->address += special_advance(table, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_number(c, 2);
        break;
    default:
        for (size_t i = 0; i < table->operand_counts[opcode]; i++)
            cursor_uleb(c);
    }
    return NO_ROW;
}

// Gives NO_ROW at the end of the program.
static enum row next_row(const struct line_table *table, struct line_state *state)
{
    struct cursor c = table->program;
    c.pos = state->pos;
    enum row row = NO_ROW;
    while (!row && cursor_has_more(&c))
        row = run_instruction(table, &c, state);
    state->pos = c.pos;
    return c.failed ? NO_ROW : row;
}

// Returns whether another sequence may follow.
static bool mark_sequence(struct line_table *table, struct line_state *state)
{
    struct budget *budget = table->program.sections->budget;
    *state = (struct line_state){.pos = state->pos, .file = 1, .line = 1};
    enum row row = next_row(table, state);
    bool is_kept = !address_is_discarded(state->address);
    while (row == ROW) {
        struct line_state mark = *state;
        for (size_t i = 0; row == ROW && i < ROWS_PER_MARK; i++)
            row = next_row(table, state);
        if (row && is_kept && budget_push(budget, &table->marks, mark))
            ranges_add(budget, &table->stretches,
                       (struct range){mark.address, state->address, table->marks.len - 1});
    }
    return row == END_OF_SEQUENCE;
}

void line_table_init(struct line_table *table, struct sections *sections, uint64_t offset)
{
    if (!read_header(table, cursor_at(sections, DWARF_LINE, offset)))
        return;
    for (struct line_state state = {.pos = table->program.pos}; mark_sequence(table, &state);)
        continue;
    ranges_sort(&table->stretches);
}

void line_table_deinit(struct line_table *table, struct budget *budget)
{
    budget_release(budget, &table->folders);
    budget_release(budget, &table->files);
    budget_release(budget, &table->marks);
    budget_release(budget, &table->stretches);
}

bool line_table_find(const struct line_table *table, uint64_t address, struct line_state *out)
{
    const struct range *stretch = ranges_find(&table->stretches, address);
    if (!stretch)
        return false;
    struct line_state next = table->marks.items[stretch->owner];
    do
        *out = next;
    while (next_row(table, &next) == ROW && next.address <= address);
    return true;
}

uint64_t line_table_next_change(const struct line_table *table, uint64_t address)
{
    uint64_t change = ranges_next_change(&table->stretches, address);
    struct line_state row;
    if (line_table_find(table, address, &row) && next_row(table, &row) && row.address > address)
        return MIN(change, row.address);
    return change;
}
