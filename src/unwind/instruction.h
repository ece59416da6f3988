// What one machine instruction does to the flow of control and to the stack frame.
// One decoder per architecture.
#pragma once

#include "unwind/rule.h"

enum {
    INSTRUCTION_MAX_LEN = 15
};

enum flow {
    FLOW_NEXT,
    FLOW_PADDING, // does nothing, and may lie between functions
    FLOW_CALL,
    FLOW_BRANCH, // to `target` or to the next
    FLOW_JUMP,
    FLOW_RETURN,   // also a jump through the GOT, which is a tail call
    FLOW_HALT,     // what follows the one call of a thread's first function
    FLOW_INDIRECT, // a jump to somewhere unknown: a switch or a tail call
    FLOW_STOP,     // a trap
};

enum sp_effect {
    SP_ADD,     // sp += sp_offset, which is mostly 0
    SP_FROM_FP, // sp = fp + sp_offset
    SP_LOST,
};

struct instruction {
    uint8_t len;
    enum flow flow;
    int64_t target; // relative to this instruction; 0 for an indirect call

    enum sp_effect sp_effect;
    int32_t sp_offset;
    bool sets_fp; // fp = sp + fp_offset
    int32_t fp_offset;

    // Registers moved to or from consecutive words, from `slot` bytes above the resulting sp.
    uint8_t moved[2], moved_count;
    bool is_store;
    int32_t slot;
};

/** False if the bytes do not begin with a whole instruction that we know the length of. */
bool instruction_decode(const uint8_t *bytes, size_t len, struct instruction *out);
