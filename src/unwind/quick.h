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

union quick_rule {
    uint64_t word;
    struct {
        int32_t cfa_offset;
        int16_t return_offset;  // from the CFA
        int16_t fp_offset : 14; // the same; 0 if it is unchanged
        uint16_t kind : 2;
    };
};

ALWAYS_INLINE union quick_rule quick_rule_of(const struct unwind_rule *rule)
{
    if (rule->kind == RULE_ROOT && !rule->is_planted)
        return (union quick_rule){.kind = QUICK_ROOT};
    bool saves_fp = rule->how[SAVED_FP] == SAVED_AT_CFA;
    int32_t fp_offset = saves_fp ? rule->offset[SAVED_FP] : 0;
    union quick_rule quick = {
        .cfa_offset = rule->cfa_offset,
        .return_offset = (int16_t)rule->offset[SAVED_RETURN],
        .fp_offset = (int16_t)fp_offset,
        .kind = rule->cfa_reg == DWARF_REG_SP ? QUICK_FROM_SP : QUICK_FROM_FP,
    };
    bool fits = rule->kind == RULE_CFA && !rule->call_injected &&
                (rule->cfa_reg == DWARF_REG_SP || rule->cfa_reg == DWARF_REG_FP) &&
                rule->how[SAVED_RETURN] == SAVED_AT_CFA &&
                quick.return_offset == rule->offset[SAVED_RETURN] && quick.return_offset <= -8 &&
                (saves_fp ? quick.fp_offset == fp_offset && fp_offset <= -8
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

/** Steps by a rule of kind QUICK_FROM_SP or QUICK_FROM_FP. False, with nothing changed, in doubt.
 */
ALWAYS_INLINE bool quick_step(struct quick_cursor *cursor, union quick_rule rule)
{
    uint64_t base = rule.kind == QUICK_FROM_SP ? cursor->sp : cursor->fp;
    uint64_t cfa = base + (uint64_t)rule.cfa_offset, size = cfa - cursor->sp, pc;
    if (size > cursor->stack_end - cursor->sp || size < (uint64_t)-rule.return_offset ||
        size < (uint64_t)-rule.fp_offset)
        return false;
    const char *frame_end = (const char *)(cfa + cursor->to_view);
    __builtin_memcpy(&pc, frame_end + rule.return_offset, sizeof pc);
    if (!pc)
        return false;
    if (rule.fp_offset)
        __builtin_memcpy(&cursor->fp, frame_end + rule.fp_offset, sizeof cursor->fp);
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
