// Registers of aarch64, by their DWARF numbers.
#pragma once

#include <stdint.h>

enum {
    DWARF_REG_FP = 29,
    DWARF_REG_SP = 31,
    DWARF_REG_RETURN = 30, // the link register
    DWARF_REG_COUNT = 32,  // x0 to x30, sp
    DWARF_REG_PC = 32,     // how expressions name the pc
    ARCH_SAVED_COUNT = 12, // the registers of ARCH_SAVED_REGS
    ARCH_ELF_MACHINE = 183,
};

/** What a caller can rely on: the return address, then the callee-saved registers. */
#define ARCH_SAVED_REGS                                                                            \
    {                                                                                              \
        DWARF_REG_RETURN, DWARF_REG_FP, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28                     \
    }

/** A call leaves its return address in the link register. */
#define ARCH_CALL_PUSHES 0

/** Clears the bits in which pointer authentication signs a return address. */
#define ARCH_CODE_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
