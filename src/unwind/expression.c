#include "unwind/expression.h"

#include "base/reader.h"

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST1S,
    OP_CONST2U,
    OP_CONST2S,
    OP_CONST4U,
    OP_CONST4S,
    OP_CONST8U,
    OP_CONST8S,
    OP_CONSTU,
    OP_CONSTS,
    OP_DUP,
    OP_DROP,
    OP_OVER,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_OR = 0x21,
    OP_PLUS,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_SHR,
    OP_XOR = 0x27,
    OP_EQ = 0x29,
    OP_GE,
    OP_GT,
    OP_LE,
    OP_LT,
    OP_NE,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_BREGX = 0x92,
};

// Failure sticks in the reader. There are no branches, so every expression ends.
struct machine {
    struct reader code;
    const struct unwind_cursor *cursor;
    uint64_t stack[8];
    size_t depth;
};

SIGNAL_SAFE static void push(struct machine *m, uint64_t value)
{
    m->code.failed |= m->depth == ARRAY_LEN(m->stack);
    if (!m->code.failed)
        m->stack[m->depth++] = value;
}

SIGNAL_SAFE static uint64_t peek(struct machine *m, size_t below_top)
{
    m->code.failed |= below_top >= m->depth;
    return m->code.failed ? 0 : m->stack[m->depth - 1 - below_top];
}

SIGNAL_SAFE static uint64_t pop(struct machine *m)
{
    uint64_t top = peek(m, 0);
    m->depth -= !m->code.failed;
    return top;
}

SIGNAL_SAFE static uint64_t register_plus_offset(struct machine *m, uint64_t reg)
{
    uint64_t value = m->cursor->pc;
    m->code.failed |= reg != DWARF_REG_PC && !cursor_reg(m->cursor, reg, &value);
    return value + (uint64_t)read_sleb(&m->code);
}

SIGNAL_SAFE static uint64_t combine(struct machine *m, uint8_t op)
{
    uint64_t b = pop(m), a = pop(m);
    switch (op) {
    case OP_AND:
        return a & b;
    case OP_MINUS:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_OR:
        return a | b;
    case OP_PLUS:
        return a + b;
    case OP_SHL:
        return b < 64 ? a << b : 0;
    case OP_SHR:
        return b < 64 ? a >> b : 0;
    case OP_XOR:
        return a ^ b;
    case OP_EQ:
        return a == b;
    case OP_GE:
        return (int64_t)a >= (int64_t)b;
    case OP_GT:
        return (int64_t)a > (int64_t)b;
    case OP_LE:
        return (int64_t)a <= (int64_t)b;
    case OP_LT:
        return (int64_t)a < (int64_t)b;
    case OP_NE:
        return a != b;
    default:
        m->code.failed = true;
        return 0;
    }
}

// Returns what an operation pushes.
SIGNAL_SAFE static uint64_t operate(struct machine *m, uint8_t op)
{
    struct reader *code = &m->code;
    uint64_t loaded = 0;
    if (op >= OP_LIT0 && op < OP_LIT0 + 32)
        return op - OP_LIT0;
    if (op >= OP_BREG0 && op < OP_BREG0 + 32)
        return register_plus_offset(m, op - OP_BREG0);
    switch (op) {
    case OP_BREGX:
        return register_plus_offset(m, read_uleb(code));
    case OP_CONST1U:
        return read_u8(code);
    case OP_CONST1S:
        return (uint64_t)(int8_t)read_u8(code);
    case OP_CONST2U:
        return read_u16le(code);
    case OP_CONST2S:
        return (uint64_t)(int16_t)read_u16le(code);
    case OP_CONST4U:
        return read_u32le(code);
    case OP_CONST4S:
        return (uint64_t)(int32_t)read_u32le(code);
    case OP_CONST8U:
    case OP_CONST8S:
        return read_u64le(code);
    case OP_CONSTU:
        return read_uleb(code);
    case OP_CONSTS:
        return (uint64_t)read_sleb(code);
    case OP_DUP:
        return peek(m, 0);
    case OP_OVER:
        return peek(m, 1);
    case OP_PLUS_UCONST:
        return pop(m) + read_uleb(code);
    case OP_DEREF:
        if (!cursor_load(m->cursor, pop(m), &loaded))
            code->failed = true;
        return loaded;
    default:
        return combine(m, op);
    }
}

SIGNAL_SAFE bool expression_evaluate(const uint8_t *block, const struct unwind_cursor *cursor,
                                     const uint64_t *first, uint64_t *out)
{
    // The block's length was checked against its entry when the rule was made.
    struct reader whole = reader_of(block, SIZE_MAX);
    uint64_t len = read_uleb(&whole);
    struct machine m = {.code = read_sub(&whole, len), .cursor = cursor};
    if (first)
        push(&m, *first);
    while (reader_left(&m.code)) {
        uint8_t op = read_u8(&m.code);
        if (op == OP_DROP)
            pop(&m);
        else
            push(&m, operate(&m, op));
    }
    *out = pop(&m);
    return !m.code.failed;
}
