#include "inproc/probe/cpu_state.h"

#include <signal.h>

#include "inproc/probe/peek.h"
#include "unwind/signal_frame.h"

#define ASSEMBLY_FUNCTION(name, body)                                                              \
    __asm__(".pushsection .text.pyro_signal, \"ax\"\n.balign 16\n.globl " #name "\n.hidden " #name \
            "\n.type " #name ", %function\n" #name ":\n.cfi_startproc\n" body                      \
            "\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

#ifdef __x86_64__
enum {
    CONTEXT_IN_SIGNAL_FRAME = 0
};

ASSEMBLY_FUNCTION(call_on_stack, "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16\n"
                                 "mov %rsp, %rbp; .cfi_def_cfa_register rbp\n"
                                 "mov %rdx, %rsp; call *%rsi\n"
                                 "leave; .cfi_def_cfa rsp, 8; ret");

SIGNAL_SAFE bool is_after_system_call(const ucontext_t *context)
{
    // The instruction leaves its return address in rcx.
    return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
}
#else
enum {
    CONTEXT_IN_SIGNAL_FRAME = sizeof(siginfo_t)
};

ASSEMBLY_FUNCTION(call_on_stack, "stp x29, x30, [sp, -16]!; mov x29, sp\n"
                                 ".cfi_def_cfa x29, 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
                                 "mov sp, x2; blr x1\n"
                                 "mov sp, x29; ldp x29, x30, [sp], 16\n"
                                 ".cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30; ret");

SIGNAL_SAFE bool is_after_system_call(const ucontext_t *context)
{
    uint32_t before = 0;
    peek(context->uc_mcontext.pc - sizeof before, &before, sizeof before);
    return before == 0xd4000001; // svc #0
}
#endif

SIGNAL_SAFE void cursor_of_signal(const ucontext_t *context, struct unwind_cursor *cursor)
{
    const char *frame = (const char *)context - CONTEXT_IN_SIGNAL_FRAME;
    *cursor = (struct unwind_cursor){0};
    for (size_t reg = 0; reg <= DWARF_REG_COUNT; reg++)
        __builtin_memcpy(reg < DWARF_REG_COUNT ? &cursor->regs[reg] : &cursor->pc,
                         frame + signal_frame_offsets[reg], sizeof(uint64_t));
    cursor_start(cursor);
}
