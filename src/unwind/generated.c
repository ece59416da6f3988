#include "unwind/generated.h"

#include "unwind/scan.h"

enum {
    RECORD_SIZE = 16
};

SIGNAL_SAFE static union frame_shape shape_of(const struct unwind_rule *rule)
{
    bool saves_fp = rule->how[SAVED_FP] != SAVED_UNCHANGED;
    if (rule->cfa_reg != DWARF_REG_SP || (saves_fp && rule->offset[SAVED_FP] != -RECORD_SIZE))
        return (union frame_shape){0};
    return (union frame_shape){.is_from_sp = true, saves_fp, (uint32_t)rule->cfa_offset};
}

SIGNAL_SAFE union frame_shape generated_frame_shape(const struct unwind_code *code, uint64_t pc,
                                                    bool interrupted, enum frame_habit habit)
{
    struct unwind_rule rule;
    // On aarch64 a function must save its return address to make a call, and does so in a record.
    bool is_found = (ARCH_CALL_PUSHES && habit == FRAMES_SOMETIMES &&
                     scan_rule_by_exit(code, pc, interrupted, &rule)) ||
                    (interrupted && scan_frameless_rule(code, pc, &rule));
    return is_found ? shape_of(&rule) : (union frame_shape){0};
}

SIGNAL_SAFE void generated_frame_rule(union frame_shape shape, struct unwind_rule *rule)
{
    *rule = (struct unwind_rule){
        .kind = shape.is_from_sp ? RULE_CFA : RULE_FRAME_POINTER,
        .cfa_reg = DWARF_REG_SP,
        .cfa_offset = shape.size,
        .how = {[SAVED_RETURN] = ARCH_CALL_PUSHES ? SAVED_AT_CFA : SAVED_UNCHANGED,
                [SAVED_FP] = shape.saves_fp ? SAVED_AT_CFA : SAVED_UNCHANGED},
        .offset = {[SAVED_RETURN] = -ARCH_CALL_PUSHES, [SAVED_FP] = -RECORD_SIZE},
    };
}
