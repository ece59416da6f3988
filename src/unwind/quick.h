// The rule of nearly every frame, packed into a word, and its step, which is a few instructions.
// It restores only the frame pointer. Any other rule, and any doubt, is left to unwind_step().
#pragma once

#include "unwind/cursor.h"

enum quick_kind {
    QUICK_NONE,
    QUICK_FROM_SP,
    QUICK_FROM_FP,
    QUICK_ROOT
};

// Each step waits for the return address before it, so that is one addition away from the base.
union quick_rule {
    uint64_t word;
    struct {
        uint32_t return_at;     // from sp or the frame pointer
        uint16_t cfa_above;     // from the return address
        uint16_t fp_below : 14; // the same; 0 if it is unchanged
        uint16_t kind : 2;
    };
};

ALWAYS_INLINE union quick_rule quick_rule_of(const struct unwind_rule *rule)
{
    if (rule->kind == RULE_ROOT && !rule->is_planted)
        return (union quick_rule){.kind = QUICK_ROOT};
    bool saves_fp = rule->how[SAVED_FP] == SAVED_AT_CFA;
    int64_t cfa_above = -(int64_t)rule->offset[SAVED_RETURN];
    int64_t fp_below = saves_fp ? -cfa_above - rule->offset[SAVED_FP] : 0;
    union quick_rule quick = {
        .return_at = (uint32_t)(rule->cfa_offset - cfa_above),
        .cfa_above = (uint16_t)cfa_above,
        .fp_below = (uint16_t)fp_below,
        .kind = rule->cfa_reg == DWARF_REG_SP ? QUICK_FROM_SP : QUICK_FROM_FP,
    };
    bool fits = rule->kind == RULE_CFA && !rule->call_injected && rule->cfa_offset >= cfa_above &&
                (rule->cfa_reg == DWARF_REG_SP || rule->cfa_reg == DWARF_REG_FP) &&
                rule->how[SAVED_RETURN] == SAVED_AT_CFA && quick.cfa_above == cfa_above &&
                cfa_above >= 8 &&
                (saves_fp ? quick.fp_below == fp_below && fp_below
                          : rule->how[SAVED_FP] == SAVED_UNCHANGED);
    return fits ? quick : (union quick_rule){0};
}

/** The registers of a run of quick steps, apart from the cursor so that they stay in registers. */
struct quick_cursor {
    uint64_t pc, sp, fp;
    uint64_t stack_end; // the stack can be read from `sp` to here
    uintptr_t to_view;  // what to add to an address to read it
};

/** False unless sp and the frame pointer are known, and sp is in the first view. */
ALWAYS_INLINE bool quick_begin(const struct unwind_cursor *cursor, struct quick_cursor *quick)
{
    const struct stack_view *view = &cursor->views[0];
    quick->pc = cursor->pc;
    quick->stack_end = view->runtime_addr + view->len;
    quick->to_view = (uintptr_t)view->data - view->runtime_addr;
    return cursor_reg(cursor, DWARF_REG_SP, &quick->sp) &&
           cursor_reg(cursor, DWARF_REG_FP, &quick->fp) &&
           quick->sp - view->runtime_addr < view->len;
}

/** False, with nothing changed, at the root, without a rule, and in any doubt. */
ALWAYS_INLINE bool quick_step(struct quick_cursor *cursor, union quick_rule rule)
{
    uint64_t base = cursor->sp, pc, fp;
    if (__builtin_expect(rule.kind != QUICK_FROM_SP, 0)) {
        if (rule.kind != QUICK_FROM_FP)
            return false;
        base = cursor->fp;
    }
    const char *frame = (const char *)(base + cursor->to_view);
    __asm__("" : "+r"(frame)); // or the compiler moves this sum to after the rule has arrived
    uint64_t return_at = base + rule.return_at;
    uint64_t fp_at = return_at - rule.fp_below, cfa = return_at + rule.cfa_above;
    if (fp_at - cursor->sp > cursor->stack_end - cursor->sp || cfa > cursor->stack_end)
        return false;
    __builtin_memcpy(&pc, frame + rule.return_at, sizeof pc);
    __builtin_memcpy(&fp, frame + rule.return_at - rule.fp_below, sizeof fp);
    if (!pc)
        return false;
    cursor->fp = rule.fp_below ? fp : cursor->fp;
    cursor->pc = pc & ARCH_CODE_ADDRESS_MASK;
    cursor->sp = cfa;
    return true;
}

/** Moves the cursor to where one or more quick steps have led. */
ALWAYS_INLINE void quick_end(const struct quick_cursor *quick, struct unwind_cursor *cursor)
{
    cursor->pc = quick->pc;
    cursor->regs[DWARF_REG_SP] = quick->sp;
    cursor->regs[DWARF_REG_FP] = quick->fp;
    cursor->known = UINT32_C(1) << DWARF_REG_SP | UINT32_C(1) << DWARF_REG_FP;
    cursor->interrupted = false;
}
