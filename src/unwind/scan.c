// We follow the code from the pc to a return, adding up what it does to sp on the way. A function
// that never returns is instead followed from its start to the pc.
#include "unwind/scan.h"

#include "unwind/instruction.h"

enum {
    MAX_STEPS = 4000,         // instructions for one rule, over all attempts
    MAX_EXIT_STEPS = 1500,    // the same in generated code
    MAX_LEAF_STEPS = 400,     // and there, to tell whether a function has made its record
    MAX_FRAME = 64 << 20,     // keeps sums of offsets far from overflow
    MAX_STUB = 16,            // the length of code that does one thing and leaves
    MAX_START_DISTANCE = 512, // how far back the start of a function is sought
};

// An address in terms of the registers at the point where a path began.
struct place {
    int32_t offset : 30;
    uint32_t base : 2;
};
enum {
    BASE_UNKNOWN,
    BASE_SP,
    BASE_FP
};

struct path {
    uint64_t pc;
    struct place sp, fp;
    struct place sp_at_call; // the first one
    struct place stored[ARCH_SAVED_COUNT], loaded[ARCH_SAVED_COUNT];
};

struct scan {
    const struct unwind_code *code;
    uint64_t window_start;
    size_t window_len;
    uint8_t window[128];
    unsigned steps;

    struct path pending[8]; // branches not taken yet, the latest ones
    unsigned pending_end, pending_count;
    uint32_t visited[96]; // targets of jumps and branches
    unsigned visited_count;
};

SIGNAL_SAFE static bool decode_at(struct scan *scan, uint64_t pc, struct instruction *out)
{
    uint64_t at = pc - scan->window_start;
    if (at >= scan->window_len || scan->window_len - at < INSTRUCTION_MAX_LEN) {
        at = 0;
        scan->window_start = pc;
        scan->window_len =
            scan->code->read(scan->code->context, pc, scan->window, sizeof scan->window);
    }
    return instruction_decode(scan->window + at, scan->window_len - at, out);
}

SIGNAL_SAFE static struct place plus(struct place place, int64_t offset)
{
    offset += place.offset;
    if (offset < -MAX_FRAME || offset > MAX_FRAME)
        return (struct place){0};
    return (struct place){(int32_t)offset, place.base};
}

SIGNAL_SAFE static bool same_place(struct place a, struct place b)
{
    return a.base == b.base && a.offset == b.offset;
}

SIGNAL_SAFE static void apply(struct path *path, const struct instruction *instruction)
{
    if (instruction->sp_effect == SP_LOST)
        path->sp = (struct place){0};
    else
        path->sp =
            plus(instruction->sp_effect == SP_ADD ? path->sp : path->fp, instruction->sp_offset);
    if (instruction->sets_fp)
        path->fp = plus(path->sp, instruction->fp_offset);
    if (instruction->flow == FLOW_CALL && !path->sp_at_call.base)
        path->sp_at_call = path->sp;

    for (unsigned i = 0; i < instruction->moved_count; i++) {
        int index = saved_index(instruction->moved[i]);
        struct place slot = plus(path->sp, instruction->slot + 8 * (int)i);
        if (index >= 0 && !instruction->is_store)
            path->loaded[index] = slot;
        else if (index >= 0 && !path->stored[index].base)
            path->stored[index] = slot;
    }
}

// Whether this is the first time that a jump leads to `pc`.
SIGNAL_SAFE static bool first_visit(struct scan *scan, uint64_t pc)
{
    for (unsigned i = 0; i < scan->visited_count; i++)
        if (scan->visited[i] == (uint32_t)pc)
            return false;
    if (scan->visited_count == ARRAY_LEN(scan->visited))
        return false;
    scan->visited[scan->visited_count++] = (uint32_t)pc;
    return true;
}

SIGNAL_SAFE static void postpone(struct scan *scan, const struct path *path, uint64_t pc)
{
    struct path *later = &scan->pending[scan->pending_end++ % ARRAY_LEN(scan->pending)];
    *later = *path;
    later->pc = pc;
    scan->pending_count += scan->pending_count < ARRAY_LEN(scan->pending);
}

SIGNAL_SAFE static void begin(struct scan *scan, uint64_t pc, bool after_call)
{
    struct path path = {.sp.base = BASE_SP, .fp.base = BASE_FP};
    if (after_call)
        path.sp_at_call = path.sp;
    scan->pending_count = scan->visited_count = 0;
    postpone(scan, &path, pc);
}

// Follows a path until it arrives at `goal` (FLOW_NEXT) or can go no further.
SIGNAL_SAFE static enum flow follow(struct scan *scan, struct path *path, uint64_t goal)
{
    struct instruction instruction;
    while (path->pc != goal) {
        if (++scan->steps > MAX_STEPS || !decode_at(scan, path->pc, &instruction))
            return FLOW_STOP;
        if (instruction.flow >= FLOW_RETURN)
            return instruction.flow;
        apply(path, &instruction);
        // Only a new function makes a frame record after a call, so that call never returns.
        if (instruction.sets_fp && path->sp_at_call.base && path->stored[SAVED_FP].base &&
            same_place(path->fp, path->stored[SAVED_FP]))
            return FLOW_STOP;
        uint64_t target = path->pc + (uint64_t)instruction.target;
        path->pc = instruction.flow == FLOW_JUMP ? target : path->pc + instruction.len;
        if (instruction.flow == FLOW_JUMP && !first_visit(scan, target))
            return FLOW_STOP;
        if (instruction.flow == FLOW_BRANCH)
            postpone(scan, path, target);
    }
    return FLOW_NEXT;
}

SIGNAL_SAFE static bool next_path(struct scan *scan, struct path *path)
{
    while (scan->pending_count && scan->steps < MAX_STEPS) {
        scan->pending_count--;
        *path = scan->pending[--scan->pending_end % ARRAY_LEN(scan->pending)];
        if (first_visit(scan, path->pc))
            return true;
    }
    return false;
}

SIGNAL_SAFE static void start_rule(struct unwind_rule *rule, bool from_fp, int32_t cfa_offset)
{
    *rule = (struct unwind_rule){.kind = RULE_CFA, .cfa_offset = cfa_offset};
    rule->cfa_reg = from_fp ? DWARF_REG_FP : DWARF_REG_SP;
    if (ARCH_CALL_PUSHES) {
        rule->how[SAVED_RETURN] = SAVED_AT_CFA;
        rule->offset[SAVED_RETURN] = -ARCH_CALL_PUSHES;
    }
}

// Makes the rule from a path that began at the pc and stands at a return.
SIGNAL_SAFE static bool rule_from_epilogue(const struct path *path, struct unwind_rule *rule)
{
    // A return with sp still where it was for a call belongs to the next function: the path has
    // run through a call that never returns.
    if (!path->sp.base || same_place(path->sp, path->sp_at_call) ||
        (path->sp.base == BASE_SP && path->sp.offset < 0))
        return false;
    struct place cfa = plus(path->sp, ARCH_CALL_PUSHES);
    start_rule(rule, cfa.base == BASE_FP, cfa.offset);
    for (unsigned i = 0; i < ARCH_SAVED_COUNT; i++) {
        struct place slot = path->loaded[i];
        // What the path itself stored is still in its register.
        if (!slot.base || same_place(slot, path->stored[i]))
            continue;
        rule->how[i] = slot.base == cfa.base ? SAVED_AT_CFA : SAVED_NOWHERE;
        rule->offset[i] = slot.offset - cfa.offset;
    }
    return true;
}

// Makes the rule from a path that began at the function's start and stands at a return address.
SIGNAL_SAFE static bool rule_from_prologue(const struct path *path, struct unwind_rule *rule)
{
    bool from_fp = path->sp.base != BASE_SP;
    struct place base = from_fp ? path->fp : path->sp;
    int32_t cfa_offset = ARCH_CALL_PUSHES - base.offset;
    if (base.base != BASE_SP || base.offset >= 0 || (!from_fp && cfa_offset % 16))
        return false;
    start_rule(rule, from_fp, cfa_offset);
    for (unsigned i = 0; i < ARCH_SAVED_COUNT; i++) {
        if (path->stored[i].base == BASE_SP) {
            rule->how[i] = SAVED_AT_CFA;
            rule->offset[i] = path->stored[i].offset - ARCH_CALL_PUSHES;
        }
    }
    return rule->how[SAVED_RETURN] == SAVED_AT_CFA;
}

SIGNAL_SAFE static bool scan_to_return(struct scan *scan, uint64_t pc, bool interrupted,
                                       struct unwind_rule *rule)
{
    bool has_fallback = false; // for when no path returns
    struct path path;
    for (begin(scan, pc, !interrupted); next_path(scan, &path);) {
        enum flow end = follow(scan, &path, 0);
        if (end == FLOW_RETURN && rule_from_epilogue(&path, rule))
            return true;
        // It leaves a frame record, and then drops a varying number of arguments, as V8's code
        // does.
        if (end == FLOW_RETURN && !path.sp.base &&
            same_place(path.loaded[SAVED_FP], (struct place){.base = BASE_FP})) {
            *rule = (struct unwind_rule){.kind = RULE_FRAME_POINTER};
            return true;
        }
        bool is_near = path.pc - pc < MAX_STUB;
        if (end == FLOW_HALT && is_near && !interrupted) {
            *rule = (struct unwind_rule){.kind = RULE_ROOT};
            has_fallback = true;
        } else if (end == FLOW_INDIRECT && is_near && interrupted) { // a thunk
            has_fallback |= rule_from_epilogue(&path, rule);
        }
    }
    return has_fallback;
}

// Whether control cannot fall into `pc` from the bytes before it, or does so only after a call.
SIGNAL_SAFE static bool follows_function_end(struct scan *scan, uint64_t pc)
{
    for (unsigned len = 1; len <= INSTRUCTION_MAX_LEN; len++) {
        struct instruction before;
        if (decode_at(scan, pc - len, &before) && before.len == len && before.flow != FLOW_NEXT &&
            before.flow != FLOW_BRANCH)
            return true;
    }
    return false;
}

SIGNAL_SAFE static bool scan_between(struct scan *scan, uint64_t start, uint64_t pc,
                                     struct unwind_rule *rule)
{
    struct path path;
    for (begin(scan, start, false); next_path(scan, &path);)
        if (follow(scan, &path, pc) == FLOW_NEXT && rule_from_prologue(&path, rule))
            return true;
    return false;
}

SIGNAL_SAFE static bool scan_from_start(struct scan *scan, uint64_t pc, struct unwind_rule *rule)
{
    const unsigned stride = ARCH_CALL_PUSHES ? 1 : 4;
    for (uint64_t start = pc - stride; pc - start <= MAX_START_DISTANCE; start -= stride) {
        struct instruction first;
        if (!decode_at(scan, start, &first) || first.sp_effect != SP_ADD || first.sp_offset >= 0 ||
            !follows_function_end(scan, start))
            continue;
        if (scan_between(scan, start, pc, rule))
            return true;
    }
    return false;
}

SIGNAL_SAFE bool scan_find_rule(const struct unwind_code *code, uint64_t pc, bool interrupted,
                                struct unwind_rule *rule)
{
    struct scan scan = {.code = code};
    if (scan_to_return(&scan, pc, interrupted, rule))
        return true;
    scan.steps = 0;
    return !interrupted && scan_from_start(&scan, pc, rule);
}

SIGNAL_SAFE bool scan_rule_since(const struct unwind_code *code, uint64_t start, uint64_t pc,
                                 struct unwind_rule *rule)
{
    return scan_between(&(struct scan){.code = code}, start, pc, rule);
}

SIGNAL_SAFE bool scan_rule_by_exit(const struct unwind_code *code, uint64_t pc, bool interrupted,
                                   struct unwind_rule *rule)
{
    struct scan scan = {.code = code, .steps = MAX_STEPS - MAX_EXIT_STEPS};
    struct path path;
    for (begin(&scan, pc, !interrupted); next_path(&scan, &path);) {
        enum flow end = follow(&scan, &path, 0);
        bool is_tail_call = end == FLOW_INDIRECT && path.sp.base == BASE_SP && path.sp.offset > 0;
        if ((end == FLOW_RETURN || is_tail_call) && rule_from_epilogue(&path, rule))
            return true;
    }
    return false;
}

// Follows a path until it makes a frame record (FLOW_NEXT), shows that there is one (FLOW_HALT), or
// leaves the function in some way.
SIGNAL_SAFE static enum flow follow_to_record(struct scan *scan, struct path *path)
{
    for (struct instruction next; ++scan->steps <= MAX_STEPS && decode_at(scan, path->pc, &next);) {
        if (next.flow >= FLOW_RETURN || next.flow == FLOW_CALL)
            return next.flow == FLOW_HALT ? FLOW_STOP : next.flow;
        apply(path, &next);
        if (next.sets_fp)
            return FLOW_NEXT;
        if (path->loaded[SAVED_FP].base || path->loaded[SAVED_RETURN].base ||
            path->sp.base != BASE_SP)
            return FLOW_HALT;
        uint64_t target = path->pc + (uint64_t)next.target;
        path->pc = next.flow == FLOW_JUMP ? target : path->pc + next.len;
        if (next.flow == FLOW_JUMP && !first_visit(scan, target))
            break;
        if (next.flow == FLOW_BRANCH)
            postpone(scan, path, target);
    }
    return FLOW_STOP;
}

SIGNAL_SAFE bool scan_frameless_rule(const struct unwind_code *code, uint64_t pc,
                                     struct unwind_rule *rule)
{
    struct scan scan = {.code = code, .steps = MAX_STEPS - MAX_LEAF_STEPS};
    struct path path;
    bool calls = false, jumps_away = false;
    for (begin(&scan, pc, false); next_path(&scan, &path);) {
        enum flow end = follow_to_record(&scan, &path);
        calls |= end == FLOW_CALL;
        if (end == FLOW_HALT)
            return false;
        if (end == FLOW_STOP || end == FLOW_CALL)
            continue;
        struct place record = path.stored[SAVED_FP].base ? path.stored[SAVED_FP] : path.fp;
        int32_t offset = end == FLOW_NEXT ? record.offset + 16 : path.sp.offset + ARCH_CALL_PUSHES;
        start_rule(rule, false, offset);
        // A jump to somewhere unknown may be a stub's, or a switch inside a frame.
        if (end != FLOW_INDIRECT || offset < 0)
            return offset >= 0;
        jumps_away = true;
    }
    return jumps_away && !calls;
}
