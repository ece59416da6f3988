#include "unwind/go.h"

#include <string.h>

static bool is_runtime_function(const char *name, const char *const *candidates)
{
    if (strncmp(name, "runtime.", 8) != 0)
        return false;
    for (; *candidates; candidates++)
        if (!strcmp(name + 8, *candidates))
            return true;
    return false;
}
#define IS_ONE_OF(name, ...) is_runtime_function(name, (const char *const[]){__VA_ARGS__, NULL})

static bool is_root(const struct go_frame *frame)
{
    // The signal trampoline is marked as a top, but the kernel's frame leads on from it. The others
    // run on the scheduler's stack and never return to the goroutine that they left.
    if (IS_ONE_OF(frame->name, "sigtramp"))
        return false;
    return frame->is_top || !strcmp(frame->name, "gogo") || !strncmp(frame->name, "_rt0_", 5) ||
           IS_ONE_OF(frame->name, "goexit", "mstart", "rt0_go", "mcall", "morestack", "gogo",
                     "clone");
}

static void save(struct unwind_rule *rule, unsigned index, int32_t offset)
{
    rule->how[index] = SAVED_AT_CFA;
    rule->offset[index] = offset;
}

void go_frame_rule(const struct go_frame *frame, bool interrupted, struct unwind_rule *rule)
{
    int32_t delta = frame->sp_delta;
    *rule = (struct unwind_rule){.kind = RULE_FRAME_POINTER};
    if (is_root(frame)) {
        rule->kind = RULE_ROOT;
        return;
    }
    if (frame->writes_sp && (delta || !interrupted)) {
        rule->kind = RULE_STACK_SWITCH;
        return;
    }
    if (delta < 0 || delta > INT32_MAX - 8)
        return;

    rule->kind = RULE_CFA;
    rule->cfa_reg = DWARF_REG_SP;
    rule->cfa_offset = delta + ARCH_CALL_PUSHES;
    rule->call_injected = IS_ONE_OF(frame->name, "asyncPreempt", "sigpanic", "sigpanic0");
    // Go keeps no other register for its caller.
    memset(rule->how + SAVED_FP + 1, SAVED_NOWHERE, ARCH_SAVED_COUNT - SAVED_FP - 1);
    if (ARCH_CALL_PUSHES || delta)
        save(rule, SAVED_RETURN, ARCH_CALL_PUSHES ? -8 : -delta);
    if (delta)
        save(rule, SAVED_FP, ARCH_CALL_PUSHES ? -16 : -delta - 8);
}
