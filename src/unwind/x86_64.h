// Registers of x86-64, by their DWARF numbers.
#pragma once

#include <stdint.h>

enum {
    DWARF_REG_FP = 6,
    DWARF_REG_SP = 7,
    DWARF_REG_RETURN = 16, // the column that holds the return address
    DWARF_REG_COUNT = 17,  // rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip
    DWARF_REG_PC = 16,     // how expressions name the pc
    ARCH_SAVED_COUNT = 7,  // the registers of ARCH_SAVED_REGS
    ARCH_ELF_MACHINE = 62,
};

/** What a caller can rely on: the return address, then the callee-saved registers. */
#define ARCH_SAVED_REGS                                                                            \
    {                                                                                              \
        DWARF_REG_RETURN, DWARF_REG_FP, 3, 12, 13, 14, 15                                          \
    }

/** A call pushes its return address. */
#define ARCH_CALL_PUSHES 8

/** Return addresses carry no signature. */
#define ARCH_CODE_ADDRESS_MASK UINT64_MAX
