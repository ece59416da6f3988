#ifdef __aarch64__
#include "base/reader.h"
#include "unwind/instruction.h"
#include "unwind/signal_frame.h"

// mov x8, #139; svc #0
const uint8_t sigreturn_stub[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4};
const size_t sigreturn_stub_len = sizeof sigreturn_stub;

// The stub's sp points at a siginfo and a ucontext, whose registers begin 312 bytes in.
#define SLOT(n) (312 + 8 * (n))
#define FOUR_SLOTS(n) SLOT(n), SLOT((n) + 1), SLOT((n) + 2), SLOT((n) + 3)
const uint16_t signal_frame_offsets[] = {
    FOUR_SLOTS(0),  FOUR_SLOTS(4),  FOUR_SLOTS(8),  FOUR_SLOTS(12), FOUR_SLOTS(16),
    FOUR_SLOTS(20), FOUR_SLOTS(24), FOUR_SLOTS(28), SLOT(32),
};

SIGNAL_SAFE static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1u << count) - 1);
}

SIGNAL_SAFE static int32_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
    int32_t sign = 1 << (count - 1);
    return ((int32_t)bits(word, low, count) ^ sign) - sign;
}

SIGNAL_SAFE static enum flow find_flow(uint32_t word, int64_t *target)
{
    if ((word & 0x7c000000) == 0x14000000) { // b, bl
        *target = 4 * (int64_t)signed_bits(word, 0, 26);
        return word >> 31 ? FLOW_CALL : FLOW_JUMP;
    }
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) { // b.cc, cbz, tbz
        bool tests_bit = (word & 0x7e000000) == 0x36000000;
        *target = 4 * (int64_t)signed_bits(word, 5, tests_bit ? 14 : 19);
        return FLOW_BRANCH;
    }
    if ((word & 0xfe9f0000) == 0xd61f0000) { // br, blr, ret, with or without authentication
        unsigned operation = bits(word, 21, 2), reg = bits(word, 5, 5);
        if (operation == 1)
            return FLOW_CALL;
        return operation == 2 || reg == 17 ? FLOW_RETURN : FLOW_INDIRECT; // a PLT stub jumps by x17
    }
    if ((word & 0xffe0001f) == 0xd4200000 || word < 0x10000) // brk, udf
        return FLOW_STOP;
    return word == 0xd503201f ? FLOW_PADDING : FLOW_NEXT;
}

SIGNAL_SAFE static void decode_arithmetic(uint32_t word, struct instruction *out)
{
    unsigned to = bits(word, 0, 5), from = bits(word, 5, 5);
    if ((word & 0xbf800000) == 0x91000000) { // add, sub or mov with a constant
        int32_t offset = (int32_t)(bits(word, 10, 12) << 12 * bits(word, 22, 1));
        offset = bits(word, 30, 1) ? -offset : offset;
        out->sets_fp = to == DWARF_REG_FP && from == DWARF_REG_SP;
        out->fp_offset = offset;
        if (to == DWARF_REG_SP) {
            out->sp_effect = from == to ? SP_ADD : from == DWARF_REG_FP ? SP_FROM_FP : SP_LOST;
            out->sp_offset = offset;
        }
    } else if (to == DWARF_REG_SP &&
               ((word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000)) {
        out->sp_effect = SP_LOST; // add or sub with a register, or alignment
    }
}

// Handles loads and stores of one or two registers at sp.
SIGNAL_SAFE static void decode_transfer(uint32_t word, struct instruction *out)
{
    enum {
        POST_INDEX = 1,
        PRE_INDEX = 3
    };
    bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = bits(word, 26, 1);
    unsigned size = bits(word, 30, 2), mode = 0;
    int32_t offset;
    if (is_pair) {
        mode = bits(word, 23, 2);
        offset = signed_bits(word, 15, 7) * (is_vector ? 4 << size : size == 2 ? 8 : 4);
    } else if ((word & 0x3b200400) == 0x38000400) {
        mode = bits(word, 10, 2);
        offset = signed_bits(word, 12, 9);
    } else if ((word & 0xff800000) == 0xf9000000) {
        offset = 8 * (int32_t)bits(word, 10, 12);
    } else {
        return;
    }
    out->sp_offset = mode == POST_INDEX || mode == PRE_INDEX ? offset : 0;
    out->slot = mode == POST_INDEX ? -offset : mode == PRE_INDEX ? 0 : offset;
    out->is_store = !bits(word, 22, 1);
    out->moved[0] = (uint8_t)bits(word, 0, 5);
    out->moved[1] = (uint8_t)bits(word, 10, 5);
    if (!is_vector && size == (is_pair ? 2 : 3))
        out->moved_count = 1 + is_pair;
}

SIGNAL_SAFE bool instruction_decode(const uint8_t *bytes, size_t len, struct instruction *out)
{
    struct reader r = reader_of(bytes, len);
    uint32_t word = read_u32le(&r);
    *out = (struct instruction){.len = 4};
    out->flow = find_flow(word, &out->target);
    if (out->flow == FLOW_NEXT) {
        decode_arithmetic(word, out);
        if (bits(word, 5, 5) == DWARF_REG_SP)
            decode_transfer(word, out);
    }
    return !r.failed;
}
#endif
