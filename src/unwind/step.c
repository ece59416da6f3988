#include "unwind/cursor.h"
#include "unwind/expression.h"
#include "unwind/signal_frame.h"

#define BIT(reg) (UINT32_C(1) << (reg))

SIGNAL_SAFE static bool find_cfa(const struct unwind_cursor *cursor, const struct unwind_rule *rule,
                                 uint64_t *cfa)
{
    if (rule->cfa_reg == CFA_BY_EXPRESSION)
        return expression_evaluate(rule->expressions + rule->cfa_offset, cursor, NULL, cfa);
    if (cursor_reg(cursor, rule->cfa_reg, cfa)) {
        *cfa += (uint64_t)rule->cfa_offset;
        return true;
    }
    // An aarch64 frame record does not tell the caller's sp, but it does tell where the caller's
    // own record is, and the rule says how far that lies from the CFA.
    if (rule->cfa_reg != DWARF_REG_SP || rule->how[SAVED_FP] != SAVED_AT_CFA ||
        !cursor_reg(cursor, DWARF_REG_FP, cfa))
        return false;
    *cfa -= (uint64_t)rule->offset[SAVED_FP];
    return true;
}

SIGNAL_SAFE static bool find_saved(const struct unwind_cursor *cursor,
                                   const struct unwind_rule *rule, unsigned index, uint64_t cfa,
                                   uint64_t *out)
{
    int32_t offset = rule->offset[index];
    uint64_t slot = cfa + (uint64_t)offset;
    switch ((enum saved_how)rule->how[index]) {
    case SAVED_UNCHANGED:
        return cursor_reg(cursor, saved_reg(index), out);
    case SAVED_AT_CFA:
        // An epilogue keeps the rule for a register that it has popped, and the kernel's copy of a
        // stack has nothing below sp.
        return cursor_load(cursor, slot, out) ||
               (cursor->interrupted && slot < cursor->regs[DWARF_REG_SP] &&
                cursor_reg(cursor, saved_reg(index), out));
    case SAVED_IN_REGISTER:
        return cursor_reg(cursor, (uint64_t)offset, out);
    case SAVED_IS_CFA:
        *out = slot;
        return true;
    case SAVED_AT_EXPRESSION:
        return expression_evaluate(rule->expressions + offset, cursor, &cfa, &slot) &&
               cursor_load(cursor, slot, out);
    case SAVED_IS_EXPRESSION:
        return expression_evaluate(rule->expressions + offset, cursor, &cfa, out);
    case SAVED_NOWHERE:
        break;
    }
    return false;
}

// Go fakes a call on aarch64 by pushing the link register, and putting the pc in its place.
SIGNAL_SAFE static void undo_injected_call(struct unwind_cursor *cursor)
{
    cursor->interrupted = true;
    if (ARCH_CALL_PUSHES)
        return;
    if (cursor_load(cursor, cursor->regs[DWARF_REG_SP], &cursor->regs[DWARF_REG_RETURN]))
        cursor->known |= BIT(DWARF_REG_RETURN);
    cursor->regs[DWARF_REG_SP] += 16;
}

SIGNAL_SAFE static enum unwind_result step_by_cfa(struct unwind_cursor *cursor,
                                                  const struct unwind_rule *rule)
{
    uint64_t cfa, sp, saved[ARCH_SAVED_COUNT];
    if (!find_cfa(cursor, rule, &cfa) ||
        !find_saved(cursor, rule, SAVED_RETURN, cfa, &saved[SAVED_RETURN]))
        return UNWIND_LOST;
    // Only a function that has called nothing can have a frame of no size.
    if (cursor_reg(cursor, DWARF_REG_SP, &sp) && (cfa < sp || (cfa == sp && !cursor->interrupted)))
        return UNWIND_LOST;
    if (!saved[SAVED_RETURN])
        return UNWIND_ROOT;

    // Scratch registers stay known. A caller's CFI relies on one only in assembly that knows that
    // its callee leaves it alone, as OpenSSL's AES-GCM does.
    uint32_t known = (cursor->known | BIT(DWARF_REG_SP)) & ~BIT(DWARF_REG_RETURN);
    for (unsigned i = SAVED_FP; i < ARCH_SAVED_COUNT; i++) {
        saved[i] = 0;
        known &= ~BIT(saved_reg(i));
        known |= (uint32_t)find_saved(cursor, rule, i, cfa, &saved[i]) << saved_reg(i);
    }
    for (unsigned i = SAVED_FP; i < ARCH_SAVED_COUNT; i++)
        cursor->regs[saved_reg(i)] = saved[i];
    cursor->regs[DWARF_REG_SP] = cfa;
    cursor->pc = saved[SAVED_RETURN] & ARCH_CODE_ADDRESS_MASK;
    cursor->known = known;
    cursor->interrupted = false;
    if (rule->call_injected)
        undo_injected_call(cursor);
    return UNWIND_STEPPED;
}

SIGNAL_SAFE static enum unwind_result step_by_record(struct unwind_cursor *cursor, bool same_stack)
{
    uint64_t fp, sp, caller_fp, pc;
    if (!cursor_reg(cursor, DWARF_REG_FP, &fp) || fp % 8 || !cursor_load(cursor, fp, &caller_fp) ||
        !cursor_load(cursor, fp + 8, &pc) || caller_fp == fp)
        return UNWIND_LOST;
    // Go puts its record just below sp on aarch64.
    if (same_stack && cursor_reg(cursor, DWARF_REG_SP, &sp) && fp + 8 < sp + ARCH_CALL_PUSHES)
        return UNWIND_LOST;
    cursor->pc = pc & ARCH_CODE_ADDRESS_MASK;
    cursor->regs[DWARF_REG_FP] = caller_fp;
    cursor->regs[DWARF_REG_SP] = fp + 16;
    // On aarch64 a record may lie anywhere in its frame, so it says nothing of the caller's sp.
    cursor->known = BIT(DWARF_REG_FP) | (ARCH_CALL_PUSHES ? BIT(DWARF_REG_SP) : 0);
    cursor->interrupted = false;
    return UNWIND_STEPPED;
}

SIGNAL_SAFE static enum unwind_result step_out_of_signal(struct unwind_cursor *cursor)
{
    uint64_t sp, saved[ARRAY_LEN(signal_frame_offsets)];
    if (!cursor_reg(cursor, DWARF_REG_SP, &sp))
        return UNWIND_LOST;
    for (size_t i = 0; i < ARRAY_LEN(saved); i++)
        if (!cursor_load(cursor, sp + signal_frame_offsets[i], &saved[i]))
            return UNWIND_LOST;
    __builtin_memcpy(cursor->regs, saved, sizeof cursor->regs);
    cursor->pc = saved[DWARF_REG_COUNT];
    cursor_start(cursor);
    return UNWIND_STEPPED;
}

SIGNAL_SAFE enum unwind_result unwind_step(struct unwind_cursor *cursor,
                                           const struct unwind_rule *rule)
{
    switch ((enum rule_kind)rule->kind) {
    case RULE_CFA:
        return step_by_cfa(cursor, rule);
    case RULE_FRAME_POINTER:
    case RULE_STACK_SWITCH:
        return step_by_record(cursor, rule->kind == RULE_FRAME_POINTER);
    case RULE_SIGNAL:
        return step_out_of_signal(cursor);
    case RULE_ROOT:
        break;
    }
    return UNWIND_ROOT;
}
