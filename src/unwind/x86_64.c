#ifdef __x86_64__
#include "base/reader.h"
#include "unwind/instruction.h"
#include "unwind/signal_frame.h"

// mov $15, %rax; syscall
const uint8_t sigreturn_stub[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
const size_t sigreturn_stub_len = sizeof sigreturn_stub;

// The stub's sp points at a ucontext, whose registers follow 40 bytes of other fields.
#define SLOT(n) (40 + 8 * (n))
const uint16_t signal_frame_offsets[] = {
    SLOT(13), SLOT(12), SLOT(14), SLOT(11), SLOT(9), SLOT(8), SLOT(10), SLOT(15), SLOT(0),
    SLOT(1),  SLOT(2),  SLOT(3),  SLOT(4),  SLOT(5), SLOT(6), SLOT(7),  SLOT(16), SLOT(16),
};

// Registers as instructions number them.
enum {
    RSP = 4,
    RBP = 5,
    NO_BASE = 16,
    RIP_BASE
};

// What follows each opcode, sixteen to a row. m: a ModRM operand. 1, 2, 3: that many bytes. z: two
// bytes or four, by operand size. B, Z: ModRM, then 1 or z. v: z, or eight bytes with REX.W. a: an
// address. t: ModRM, with an immediate for `test`. p: it is a prefix. !: it is invalid.
static const char plain_operands[] = "mmmm1z!!mmmm1z!!"
                                     "mmmm1z!!mmmm1z!!"
                                     "mmmm1zp!mmmm1zp!"
                                     "mmmm1zp!mmmm1zp!"
                                     "pppppppppppppppp"
                                     "................"
                                     "!!!mppppzZ1B...."
                                     "1111111111111111"
                                     "BZ!Bmmmmmmmmmmmm"
                                     "..........!....."
                                     "aaaa....1z......"
                                     "11111111vvvvvvvv"
                                     "BB2.!!BZ3.2..1!."
                                     "mmmm!!!.mmmmmmmm"
                                     "11111111zz!1...."
                                     "p.pp..tt......mm";
static const char escaped_operands[] = "mmmm!.....!.!m.B"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmm!!!!mmmmmmmm"
                                       "......!.!!!!!!!!"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "BBBBmmm.mm!!mmmm"
                                       "zzzzzzzzzzzzzzzz"
                                       "mmmmmmmmmmmmmmmm"
                                       "...mBm!!...mBmmm"
                                       "mmmmmmmmmmBmmmmm"
                                       "mmBmBBBm........"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm"
                                       "mmmmmmmmmmmmmmmm";

enum opcode_map {
    MAP_PLAIN,
    MAP_0F,
    MAP_0F38,
    MAP_0F3A
};

struct fields {
    unsigned map;
    bool is_vector, is_16_bit, is_32_bit_address;
    uint8_t rex, opcode;
    bool is_register; // the ModRM operand is the register `base`, rather than memory
    uint8_t reg, base;
    int32_t displacement;
    int64_t immediate;
};

SIGNAL_SAFE static void read_opcode(struct reader *r, struct fields *f)
{
    while (plain_operands[f->opcode = read_u8(r)] == 'p') {
        f->is_16_bit |= f->opcode == 0x66;
        f->is_32_bit_address |= f->opcode == 0x67;
        f->rex = (f->opcode & 0xf0) == 0x40 ? f->opcode : 0;
    }
    f->is_vector = f->opcode == 0xc4 || f->opcode == 0xc5 || f->opcode == 0x62; // VEX and EVEX
    if (f->is_vector) {
        uint8_t first = read_u8(r);
        f->map = f->opcode == 0xc5 ? MAP_0F : first & 7;
        read_bytes(r, f->opcode == 0xc5 ? 0 : f->opcode == 0xc4 ? 1 : 2);
        r->failed |= f->map == MAP_PLAIN;
    } else if (f->opcode == 0x0f) {
        f->opcode = read_u8(r);
        f->map = f->opcode == 0x38 ? MAP_0F38 : f->opcode == 0x3a ? MAP_0F3A : MAP_0F;
    }
    if (f->is_vector || f->map > MAP_0F)
        f->opcode = read_u8(r);
}

SIGNAL_SAFE static int64_t read_signed(struct reader *r, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)read_u8(r) << 8 * i;
    uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

SIGNAL_SAFE static void read_modrm(struct reader *r, struct fields *f)
{
    uint8_t modrm = read_u8(r), mode = modrm >> 6, base = modrm & 7;
    bool has_sib = mode != 3 && base == RSP, has_index = false;
    if (has_sib) {
        uint8_t sib = read_u8(r);
        has_index = (sib >> 3 & 7) != RSP || (f->rex & 2);
        base = sib & 7;
    }
    bool has_base = mode || base != RBP;
    f->is_register = mode == 3;
    f->reg = (modrm >> 3 & 7) | (f->rex & 4) << 1;
    f->base = has_base && !has_index ? base | (f->rex & 1) << 3 : has_sib ? NO_BASE : RIP_BASE;
    f->displacement = (int32_t)read_signed(r, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

SIGNAL_SAFE static void read_operands(struct reader *r, struct fields *f)
{
    char form = f->map == MAP_PLAIN  ? plain_operands[f->opcode]
                : f->map == MAP_0F   ? escaped_operands[f->opcode]
                : f->map == MAP_0F3A ? 'B'
                                     : 'm';
    if (f->is_vector && form == '!')
        form = 'm';
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        read_modrm(r, f);
    if (form == 't' && (f->reg & 7) < 2)
        form = f->opcode & 1 ? 'z' : '1';
    bool wide = f->rex & 8;
    size_t size = 0;
    switch (form) {
    case '1' ... '3':
        size = (size_t)(form - '0');
        break;
    case 'B':
        size = 1;
        break;
    case 'z':
    case 'Z':
        size = f->is_16_bit && !wide ? 2 : 4;
        break;
    case 'v':
        size = wide ? 8 : f->is_16_bit ? 2 : 4;
        break;
    case 'a':
        size = f->is_32_bit_address ? 4 : 8;
        break;
    default:
        r->failed |= form == '!';
    }
    f->immediate = read_signed(r, size);
}

SIGNAL_SAFE static enum flow find_flow(const struct fields *f)
{
    if (f->is_vector || f->map > MAP_0F)
        return FLOW_NEXT;
    switch (f->map << 8 | f->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return FLOW_BRANCH;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc3:
        return FLOW_RETURN;
    case 0xf4:
        return FLOW_HALT;
    case 0x90:
    case 0x11f:
        return FLOW_PADDING;
    case 0xc2:
    case 0xc8:
    case 0xca ... 0xcc:
    case 0xcf:
    case 0x10b:
        return FLOW_STOP;
    case 0xff:
        if ((f->reg & 7) == 4)
            return f->base == RIP_BASE ? FLOW_RETURN : FLOW_INDIRECT;
        return (f->reg & 7) == 2 ? FLOW_CALL : FLOW_NEXT;
    default:
        return FLOW_NEXT;
    }
}

// `reg` is -1 for something other than a register.
SIGNAL_SAFE static void push_or_pop(struct instruction *out, bool is_push, int reg)
{
    static const uint8_t dwarf[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    out->sp_offset = is_push ? -8 : 8;
    out->slot = is_push ? 0 : -8;
    out->is_store = is_push;
    if (reg >= 0)
        out->moved[out->moved_count++] = dwarf[reg];
    if (reg == RSP && !is_push)
        out->sp_effect = SP_LOST;
}

// Handles to = from + offset, between registers.
SIGNAL_SAFE static void assign(struct instruction *out, unsigned to, unsigned from, int32_t offset)
{
    if (to == RSP) {
        out->sp_effect = from == RSP ? SP_ADD : from == RBP ? SP_FROM_FP : SP_LOST;
        out->sp_offset = offset;
    }
    out->sets_fp = to == RBP && from == RSP;
    out->fp_offset = offset;
}

SIGNAL_SAFE static void find_stack_effect(const struct fields *f, struct instruction *out)
{
    unsigned operation = f->reg & 7, rm = f->is_register ? f->base : NO_BASE;
    bool wide = f->rex & 8;
    enum {
        ADD = 0,
        SUB = 5,
        PUSH = 6,
        CMP = 7
    };
    switch (f->opcode) {
    case 0x50 ... 0x5f:
        return push_or_pop(out, f->opcode < 0x58, (f->opcode & 7) | (f->rex & 1) << 3);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return push_or_pop(out, true, -1);
    case 0x8f:
    case 0x9d:
        return push_or_pop(out, false, -1);
    case 0xff:
        if (operation == PUSH)
            push_or_pop(out, true, -1);
        return;
    case 0xc9: // leave
        out->sp_effect = SP_FROM_FP;
        return push_or_pop(out, false, RBP);
    case 0x81:
    case 0x83:
        if (wide && rm == RSP && (operation == ADD || operation == SUB))
            out->sp_offset = (int32_t)(operation == ADD ? f->immediate : -f->immediate);
        else if (rm == RSP && operation != CMP)
            out->sp_effect = SP_LOST;
        return;
    case 0x89:
        return assign(out, rm, f->reg, 0);
    case 0x8b:
        return assign(out, f->reg, rm, 0);
    case 0x8d:
        return assign(out, f->reg, f->base, f->displacement);
    case 0x01: // add, and, sub
    case 0x21:
    case 0x29:
        return assign(out, rm, NO_BASE, 0);
    case 0x03:
    case 0x23:
    case 0x2b:
        return assign(out, f->reg, NO_BASE, 0);
    default:
        return;
    }
}

SIGNAL_SAFE bool instruction_decode(const uint8_t *bytes, size_t len, struct instruction *out)
{
    struct reader r = reader_of(bytes, MIN(len, INSTRUCTION_MAX_LEN));
    struct fields f = {.base = NO_BASE};
    read_opcode(&r, &f);
    read_operands(&r, &f);
    if (r.failed)
        return false;
    *out = (struct instruction){.len = (uint8_t)r.pos, .flow = find_flow(&f)};
    bool is_direct_call = out->flow == FLOW_CALL && f.opcode == 0xe8;
    if (out->flow == FLOW_BRANCH || out->flow == FLOW_JUMP || is_direct_call)
        out->target = (int64_t)r.pos + f.immediate;
    if (f.map == MAP_PLAIN)
        find_stack_effect(&f, out);
    return true;
}
#endif
