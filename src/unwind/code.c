#include "unwind/code.h"

#include <string.h>

#include "unwind/scan.h"
#include "unwind/signal_frame.h"

// How long the assembly at an entry point can be. glibc's loader has the longest known.
enum {
    ENTRY_STUB_LEN = 64
};

SIGNAL_SAFE bool code_is_sigreturn(const struct unwind_code *code, uint64_t pc, bool interrupted)
{
    // A thread can also be stopped at the stub's system call, or in the kernel just after it.
    const size_t len = sigreturn_stub_len;
    const size_t places[] = {0, len - (ARCH_CALL_PUSHES ? 2 : 4), len};
    for (size_t i = 0; i < (interrupted ? ARRAY_LEN(places) : 1); i++) {
        uint8_t bytes[16];
        if (code->read(code->context, pc - places[i], bytes, len) == len &&
            !memcmp(bytes, sigreturn_stub, len))
            return true;
    }
    return false;
}

SIGNAL_SAFE static bool starts_function(const struct unwind_code *code, uint64_t elf_vaddr)
{
    uint64_t start, end;
    return cfi_find_function(code->eh_frame, elf_vaddr, &start, &end) && start == elf_vaddr;
}

SIGNAL_SAFE static bool is_in_entry_stub(const struct unwind_code *code, uint64_t pc)
{
    return code->entry && pc - code->entry < ENTRY_STUB_LEN && !starts_function(code, code->entry);
}

SIGNAL_SAFE void code_find_rule(const struct unwind_code *code, uint64_t pc, bool interrupted,
                                struct unwind_rule *rule)
{
    uint64_t instruction = instruction_of(pc, interrupted);
    bool has_cfi = cfi_find_rule(code->eh_frame, instruction, rule) ||
                   cfi_find_rule(code->debug_frame, instruction, rule);
    // Just before a stub, the CFI that was found can be a neighbour's.
    if (!(has_cfi && interrupted) && code_is_sigreturn(code, pc, interrupted))
        *rule = (struct unwind_rule){.kind = RULE_SIGNAL, .is_planted = true};
    else if (has_cfi)
        return;
    else if (is_in_entry_stub(code, pc))
        *rule = (struct unwind_rule){.kind = RULE_ROOT};
    else if (!interrupted &&
             starts_function(code, pc)) // as makecontext() leaves at the bottom of a new stack
        *rule = (struct unwind_rule){.kind = RULE_ROOT, .is_planted = true};
    else if (!scan_find_rule(code, pc, interrupted, rule))
        *rule = (struct unwind_rule){.kind = RULE_FRAME_POINTER};
}
