// The one unwinder: a frame's registers, a bounded view of its stack, and the step to its caller.
// All of it is signal-safe: it allocates nothing, takes no lock and reads only within the views.
#pragma once

#include "unwind/rule.h"

/** Stack memory, or a copy of it. */
struct stack_view {
    uint64_t runtime_addr;
    const uint8_t *data;
    size_t len;
};

struct unwind_cursor {
    uint64_t pc;
    uint64_t regs[DWARF_REG_COUNT];
    uint32_t known;   // a bit for each of `regs` that holds this frame's value
    bool interrupted; // `pc` is where the thread was stopped, rather than a return address

    /** The thread's stack, and its root end or the one that it left for a signal or scheduler's. */
    struct stack_view views[2];
};

enum unwind_result {
    UNWIND_STEPPED,
    UNWIND_ROOT, // there is no caller
    UNWIND_LOST, // there may be one, but the rule or the views do not lead to it
};

/** Declares that `pc` and all of `regs` have been filled in from a stopped thread. */
ALWAYS_INLINE void cursor_start(struct unwind_cursor *cursor)
{
    cursor->known = UINT32_MAX >> (32 - DWARF_REG_COUNT);
    if (ARCH_CALL_PUSHES) // then the return column is no real register
        cursor->known &= ~(UINT32_C(1) << DWARF_REG_RETURN);
    cursor->interrupted = true;
}

/** Moves to the caller by the rule for the cursor's `pc`. Unless it steps, the cursor is kept. */
enum unwind_result unwind_step(struct unwind_cursor *cursor, const struct unwind_rule *rule);

ALWAYS_INLINE bool cursor_reg(const struct unwind_cursor *cursor, uint64_t reg, uint64_t *out)
{
    if (reg >= DWARF_REG_COUNT || !(cursor->known >> reg & 1))
        return false;
    *out = cursor->regs[reg];
    return true;
}

/** Reads a word of the stack. False outside the views. */
ALWAYS_INLINE bool cursor_load(const struct unwind_cursor *cursor, uint64_t runtime_addr,
                               uint64_t *out)
{
    for (size_t i = 0; i < ARRAY_LEN(cursor->views); i++) {
        const struct stack_view *view = &cursor->views[i];
        uint64_t at = runtime_addr - view->runtime_addr;
        if (at < view->len && view->len - at >= sizeof *out) {
            __builtin_memcpy(out, view->data + at, sizeof *out);
            return true;
        }
    }
    return false;
}

/** Returns the word in which a frame of the JVM's interpreter has its method, or 0. */
ALWAYS_INLINE uint64_t cursor_method_slot(const struct unwind_cursor *cursor)
{
    uint64_t fp, word;
    return cursor_reg(cursor, DWARF_REG_FP, &fp) && cursor_load(cursor, fp - 24, &word) ? word : 0;
}
