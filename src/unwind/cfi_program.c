// Runs an entry's call frame instructions as far as one address.
#include "unwind/cfi_entry.h"
#include "unwind/rule.h"

enum {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c,
    CFA_NEGATE_RA_STATE,
    CFA_GNU_ARGS_SIZE,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
    // These three hold an operand in their low six bits.
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

// While a program runs, the CFA keeps its register and offset beside any expression: assembly goes
// back from an expression by naming the register alone.
struct row {
    struct unwind_rule rule;
    int32_t cfa_expression; // 0: none
};

struct machine {
    const struct cfi_entry *entry;
    uint64_t section_vaddr, location;
    struct reader code; // failure sticks here
    struct row row, initial, remembered[4];
    size_t depth;
};

SIGNAL_SAFE static int32_t narrow(struct machine *m, uint64_t value)
{
    m->code.failed |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

SIGNAL_SAFE static uint64_t read_scaled(struct machine *m, bool is_signed)
{
    uint64_t value = is_signed ? (uint64_t)read_sleb(&m->code) : read_uleb(&m->code);
    return value * (uint64_t)m->entry->data_alignment;
}

// Moves past an expression, and returns its offset in the section.
SIGNAL_SAFE static uint64_t read_expression(struct machine *m)
{
    size_t offset = m->code.pos;
    read_bytes(&m->code, read_uleb(&m->code));
    return offset;
}

SIGNAL_SAFE static int column_index(const struct machine *m, uint64_t column)
{
    if (column == m->entry->return_column)
        return SAVED_RETURN;
    return column == DWARF_REG_RETURN ? -1 : saved_index(column);
}

SIGNAL_SAFE static void save(struct machine *m, uint64_t column, enum saved_how how,
                             uint64_t offset)
{
    int index = column_index(m, column);
    if (index >= 0) {
        m->row.rule.how[index] = (uint8_t)how;
        m->row.rule.offset[index] = narrow(m, offset);
    }
}

SIGNAL_SAFE static void restore(struct machine *m, uint64_t column)
{
    int index = column_index(m, column);
    if (index >= 0)
        save(m, column, m->initial.rule.how[index], (uint64_t)m->initial.rule.offset[index]);
}

// Handles the instructions whose first operand is a column.
SIGNAL_SAFE static void define_column(struct machine *m, uint8_t op)
{
    uint64_t column = read_uleb(&m->code);
    switch (op) {
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
        return save(m, column, SAVED_AT_CFA, read_scaled(m, op == CFA_OFFSET_EXTENDED_SF));
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return save(m, column, SAVED_AT_CFA, -read_scaled(m, false));
    case CFA_VAL_OFFSET:
    case CFA_VAL_OFFSET_SF:
        return save(m, column, SAVED_IS_CFA, read_scaled(m, op == CFA_VAL_OFFSET_SF));
    case CFA_RESTORE_EXTENDED:
        return restore(m, column);
    case CFA_UNDEFINED:
        return save(m, column, SAVED_NOWHERE, 0);
    case CFA_SAME_VALUE:
        return save(m, column, SAVED_UNCHANGED, 0);
    case CFA_REGISTER:
        return save(m, column, SAVED_IN_REGISTER, read_uleb(&m->code));
    case CFA_EXPRESSION:
        return save(m, column, SAVED_AT_EXPRESSION, read_expression(m));
    case CFA_VAL_EXPRESSION:
        return save(m, column, SAVED_IS_EXPRESSION, read_expression(m));
    default:
        m->code.failed = true;
    }
}

SIGNAL_SAFE static void define_cfa(struct machine *m, uint8_t op)
{
    struct unwind_rule *rule = &m->row.rule;
    if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_REGISTER) {
        uint64_t reg = read_uleb(&m->code);
        rule->cfa_reg = (uint8_t)MIN(reg, DWARF_REG_COUNT);
        m->row.cfa_expression = 0;
    }
    if (op == CFA_DEF_CFA || op == CFA_DEF_CFA_OFFSET)
        rule->cfa_offset = narrow(m, read_uleb(&m->code));
    else if (op == CFA_DEF_CFA_SF || op == CFA_DEF_CFA_OFFSET_SF)
        rule->cfa_offset = narrow(m, read_scaled(m, true));
    else if (op == CFA_DEF_CFA_EXPRESSION)
        m->row.cfa_expression = narrow(m, read_expression(m));
}

SIGNAL_SAFE static void advance(struct machine *m, uint64_t units)
{
    m->location += units * m->entry->code_alignment;
}

SIGNAL_SAFE static void execute(struct machine *m, uint8_t op)
{
    switch (op & 0xc0 ? op & 0xc0 : op) {
    case CFA_ADVANCE_LOC:
        return advance(m, op & 0x3f);
    case CFA_ADVANCE_LOC1:
        return advance(m, read_u8(&m->code));
    case CFA_ADVANCE_LOC2:
        return advance(m, read_u16le(&m->code));
    case CFA_ADVANCE_LOC4:
        return advance(m, read_u32le(&m->code));
    case CFA_SET_LOC:
        m->location = cfi_read_pointer(&m->code, m->entry->pointer_encoding, m->section_vaddr);
        return;
    case CFA_OFFSET:
        return save(m, op & 0x3f, SAVED_AT_CFA, read_scaled(m, false));
    case CFA_RESTORE:
        return restore(m, op & 0x3f);
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        return define_cfa(m, op);
    case CFA_REMEMBER_STATE:
        m->code.failed |= m->depth == ARRAY_LEN(m->remembered);
        if (!m->code.failed)
            m->remembered[m->depth++] = m->row;
        return;
    case CFA_RESTORE_STATE:
        m->code.failed |= !m->depth;
        if (!m->code.failed)
            m->row = m->remembered[--m->depth];
        return;
    case CFA_GNU_ARGS_SIZE:
        read_uleb(&m->code);
        return;
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE: // a step clears any signature, so it need not know of one
    case CFA_NEGATE_RA_STATE_WITH_PC:
        return;
    default:
        return define_column(m, op);
    }
}

SIGNAL_SAFE static bool run(struct machine *m, struct reader program, uint64_t elf_vaddr)
{
    m->code = program;
    while (reader_left(&m->code) && m->location <= elf_vaddr)
        execute(m, read_u8(&m->code));
    return !m->code.failed;
}

// On aarch64, the PLT pushes 16 bytes that end in the return address before it jumps to the lazy
// binder. The binder's CFI in glibc 2.36 finds that address, but leaves the push out of the CFA.
SIGNAL_SAFE static void count_plt_push(struct unwind_rule *rule)
{
    if (ARCH_CALL_PUSHES || rule->cfa_reg != DWARF_REG_SP || rule->cfa_offset > INT32_MAX - 16 ||
        rule->how[SAVED_RETURN] != SAVED_AT_CFA || rule->offset[SAVED_RETURN] != 8)
        return;
    rule->cfa_offset += 16;
    rule->offset[SAVED_RETURN] -= 16;
}

SIGNAL_SAFE bool cfi_find_rule(const struct cfi_table *table, uint64_t elf_vaddr,
                               struct unwind_rule *rule)
{
    struct cfi_entry entry;
    if (!cfi_find_entry(table, elf_vaddr, &entry))
        return false;
    struct machine m = {
        .entry = &entry,
        .section_vaddr = table->frames.elf_vaddr,
        .location = entry.start,
        .row.rule = {.kind = RULE_CFA,
                     .cfa_reg = DWARF_REG_COUNT,
                     .expressions = table->frames.data},
    };
    if (!run(&m, entry.common_program, elf_vaddr))
        return false;
    m.initial = m.row;
    if (!run(&m, entry.program, elf_vaddr))
        return false;

    *rule = m.row.rule;
    if (m.row.cfa_expression) {
        rule->cfa_reg = CFA_BY_EXPRESSION;
        rule->cfa_offset = m.row.cfa_expression;
    }
    if (rule->how[SAVED_RETURN] == SAVED_UNCHANGED && entry.return_column != DWARF_REG_RETURN) {
        rule->how[SAVED_RETURN] = SAVED_IN_REGISTER;
        rule->offset[SAVED_RETURN] = (int32_t)MIN(entry.return_column, DWARF_REG_COUNT);
    }
    if (entry.is_signal_frame)
        rule->kind = RULE_SIGNAL;
    else if (rule->how[SAVED_RETURN] == SAVED_NOWHERE)
        rule->kind = RULE_ROOT;
    else
        count_plt_push(rule);
    return true;
}
