// Chooses the rule for an address of a module, from whatever the module offers. Signal-safe.
#pragma once

#include "unwind/cfi.h"
#include "unwind/rule.h"

struct unwind_code {
    const struct cfi_table *eh_frame, *debug_frame;
    uint64_t entry; // the ELF entry point, or 0

    /** Copies up to `len` bytes of code, and returns how many there were. */
    size_t (*read)(void *context, uint64_t elf_vaddr, void *out, size_t len);
    void *context;
};

/**
 * Tries the CFI, then the machine code, and falls back on frame pointers. `pc` is an ELF address:
 * where a thread was `interrupted`, or else a return address.
 */
void code_find_rule(const struct unwind_code *code, uint64_t pc, bool interrupted,
                    struct unwind_rule *rule);

/** Whether `pc` is in the stub that signal handlers return to. code_find_rule() checks this too. */
bool code_is_sigreturn(const struct unwind_code *code, uint64_t pc, bool interrupted);

/** Returns an address inside the instruction that a frame is executing. */
ALWAYS_INLINE uint64_t instruction_of(uint64_t pc, bool interrupted)
{
    return interrupted ? pc : pc - 1;
}
