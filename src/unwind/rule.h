// How to get from a frame to its caller, at one address.
#pragma once

#include "base/macros.h"
#include "unwind/arch.h"

enum rule_kind {
    RULE_FRAME_POINTER, // nothing better is known: follow the frame record
    RULE_CFA,           // the fields below say how
    RULE_ROOT,          // a stack begins here
    RULE_SIGNAL,        // the kernel's signal frame is at sp
    RULE_STACK_SWITCH,  // the frame record is on another stack
};

/** Where the caller's value of a register is. */
enum saved_how {
    SAVED_UNCHANGED,
    SAVED_AT_CFA,        // in memory, `offset` from the CFA
    SAVED_NOWHERE,       // lost
    SAVED_IN_REGISTER,   // in the register numbered `offset`
    SAVED_IS_CFA,        // it equals the CFA plus `offset`
    SAVED_AT_EXPRESSION, // in memory, where the expression at `offset` says
    SAVED_IS_EXPRESSION, // it equals the expression at `offset`
};

/** Indexes into ARCH_SAVED_REGS. */
enum {
    SAVED_RETURN = 0,
    SAVED_FP = 1
};

/** `cfa_reg` when `cfa_offset` locates an expression. */
enum {
    CFA_BY_EXPRESSION = UINT8_MAX
};

/** The CFA, or canonical frame address, is the caller's sp. A zeroed rule uses frame pointers. */
struct unwind_rule {
    const uint8_t *expressions; // each is a length and that many bytes, at an offset from here
    int32_t cfa_offset;
    int32_t offset[ARCH_SAVED_COUNT];
    uint8_t how[ARCH_SAVED_COUNT]; // enum saved_how
    uint8_t cfa_reg;
    uint8_t kind;       // enum rule_kind
    bool is_planted;    // no call made this return address, so it is itself the place to name
    bool call_injected; // Go faked this call, so the caller was interrupted and made none
};

/** Returns the DWARF number of a saved register. */
ALWAYS_INLINE unsigned saved_reg(unsigned index)
{
    static const uint8_t numbers[ARCH_SAVED_COUNT] = ARCH_SAVED_REGS;
    return numbers[index];
}

/** Returns a register's index among the saved ones, or -1. */
ALWAYS_INLINE int saved_index(uint64_t reg)
{
    for (unsigned index = 0; index < ARCH_SAVED_COUNT; index++)
        if (saved_reg(index) == reg)
            return (int)index;
    return -1;
}
