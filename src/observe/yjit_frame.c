#include "observe/yjit_frame.h"

#include "runtime/language.h"

// The interpreter enters compiled code by a stub that pushes three registers, the last being rbx.
// Compiled methods then jump to each other, and leave the native stack as it is.
const struct unwind_rule *yjit_frame_rule(const struct process *process,
                                          const struct unwind_cursor *cursor)
{
    enum {
        FRAME_SIZE = 32,
        SAVED_RBX = 2
    };
    static const struct unwind_rule rule = {
        .kind = RULE_CFA,
        .cfa_reg = DWARF_REG_SP,
        .cfa_offset = FRAME_SIZE,
        .how = {[SAVED_RETURN] = SAVED_AT_CFA, [SAVED_RBX] = SAVED_AT_CFA},
        .offset = {[SAVED_RETURN] = -8, [SAVED_RBX] = -FRAME_SIZE},
    };
    const struct engine *engine = process->runtime ? process->runtime->engine : NULL;
    uint64_t caller;
    if (!ARCH_CALL_PUSHES || !engine || engine->language->id != LANGUAGE_RUBY ||
        !cursor_load(cursor, cursor->regs[DWARF_REG_SP] + FRAME_SIZE - 8, &caller))
        return NULL;
    const struct code_region *region = process_find(process, caller);
    return region && region->binary && region->binary->engine == engine ? &rule : NULL;
}
