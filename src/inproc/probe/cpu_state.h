// What the probe needs to know of the processor. Signal-safe.
#pragma once

#include <ucontext.h>

#include "unwind/cursor.h"

/** Starts a cursor where a signal interrupted. */
void cursor_of_signal(const ucontext_t *context, struct unwind_cursor *cursor);

/** Whether a signal came just as a system call returned. */
bool is_after_system_call(const ucontext_t *context);

/** Runs a function on another stack. `top` is aligned to 16. */
void call_on_stack(void *argument, void (*function)(void *), void *top);

/** Starts a zeroed cursor in the calling function, which must not return while it is in use. */
ALWAYS_INLINE void cursor_of_here(struct unwind_cursor *cursor)
{
#ifdef __x86_64__
    __asm__ volatile("mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1); mov %%r12, 96(%1);"
                     "mov %%r13, 104(%1); mov %%r14, 112(%1); mov %%r15, 120(%1); lea (%%rip), %0"
                     : "=a"(cursor->pc)
                     : "D"(cursor->regs)
                     : "memory");
#else
    __asm__ volatile("stp x19, x20, [%1, 152]; stp x21, x22, [%1, 168]; stp x23, x24, [%1, 184];"
                     "stp x25, x26, [%1, 200]; stp x27, x28, [%1, 216]; stp x29, x30, [%1, 232];"
                     "mov %0, sp; str %0, [%1, 248]; adr %0, ."
                     : "=&r"(cursor->pc)
                     : "r"(cursor->regs)
                     : "memory");
#endif
    cursor_start(cursor);
}
