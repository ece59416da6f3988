// How to get from a frame of generated code to its caller, where frame records will not do.
#include "runtime/jit/code.h"
#include "unwind/generated.h"

enum {
    DW_OP_DEREF = 0x06,
    DW_OP_FROM_FP = 0x70 + DWARF_REG_FP,
    MINUS_8 = 0x78, // as LEB128
};

// The JVM's interpreter makes room for a method's locals above the frame record, and keeps the
// caller's sp just below that.
static const struct unwind_rule of_jvm_interpreter = {
    .expressions = (const uint8_t[]){3, DW_OP_FROM_FP, MINUS_8, DW_OP_DEREF, 2, DW_OP_FROM_FP, 8, 2,
                                     DW_OP_FROM_FP, 0},
    .kind = RULE_CFA,
    .cfa_reg = CFA_BY_EXPRESSION,
    .how = {[SAVED_RETURN] = SAVED_AT_EXPRESSION, [SAVED_FP] = SAVED_AT_EXPRESSION},
    .offset = {[SAVED_RETURN] = 4, [SAVED_FP] = 7},
};

static size_t read_code(void *target, uint64_t runtime_addr, void *out, size_t len)
{
    return jit_target_read(target, runtime_addr, out, len);
}

static bool find_rule(struct jit_code *code, uint64_t pc, bool interrupted, uint32_t moment,
                      struct unwind_rule *rule)
{
    enum frame_habit habit =
        code->runtime == JIT_DOTNET || code->jvm.loses_callers ? FRAMES_SOMETIMES : FRAMES_LINKED;
    if (hotspot_is_interpreter(&code->jvm.vm, pc)) {
        *rule = of_jvm_interpreter;
        return generated_frame_needs_scan(false, habit); // only a caller that is scanned needs sp
    }
    struct map_entry *cached = generated_frame_needs_scan(interrupted, habit)
                                   ? jit_cache_put(&code->shapes, 2 * pc + interrupted)
                                   : NULL;
    if (!cached)
        return false;
    uint64_t tag = moment | 1;
    if (cached->number >> 32 != tag) {
        struct unwind_code memory = {.read = read_code, .context = &code->target};
        cached->number = tag << 32 | generated_frame_shape(&memory, pc, interrupted, habit).word;
    }
    union frame_shape shape = {(uint32_t)cached->number};
    generated_frame_rule(shape, rule);
    return shape.word;
}

bool jit_frame_rule(struct jit_code *code, uint64_t pc, bool interrupted, struct jit_place place,
                    struct unwind_rule *rule)
{
    pthread_mutex_lock(&code->lock);
    bool is_found = find_rule(code, pc, interrupted, place.moment, rule);
    pthread_mutex_unlock(&code->lock);
    return is_found;
}
