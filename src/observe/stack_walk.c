#include "observe/stack_walk.h"

static const struct code_region *find_region(struct stack_walker *walker, uint64_t runtime_addr)
{
    const struct code_region *region = walker->region;
    if (!region || runtime_addr < region->start || runtime_addr >= region->end)
        region = walker->region = process_find(walker->process, runtime_addr);
    return region;
}

// Adds the frame at `pc` and returns its rule. NULL if `pc` is not code, or the stack is full.
static const struct unwind_rule *push_frame(struct stack_walker *walker, uint64_t pc,
                                            bool interrupted)
{
    static const struct unwind_rule by_frame_pointer = {.kind = RULE_FRAME_POINTER};
    const struct code_region *region = find_region(walker, pc);
    if (!region || walker->depth >= MAX_STACK_DEPTH)
        return NULL;
    struct binary *binary = region->binary;
    struct site *site = binary ? binary_site(binary, pc - region->bias, interrupted) : NULL;
    if (!site) {
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_UNKNOWN);
        return &by_frame_pointer;
    }
    if (site->tally != walker->tally_serial) {
        site->tally = walker->tally_serial;
        site->frame = binary->module
                          ? tally_code_frame(walker->tally, binary->module, site->address)
                          : tally_file_frame(walker->tally, binary->path, site->address);
    }
    walker->frames[walker->depth++] = site->frame;
    return &site->rule;
}

// Goes on from a frame record that lies outside the copy, by the chain that the kernel followed.
// The chain is used only if it leaves the copy at that same record. Returns whether it is whole.
static bool follow_linked_frames(struct stack_walker *walker, const struct raw_sample *sample,
                                 uint64_t leaf_fp)
{
    uint64_t record, fp = leaf_fp;
    if (!cursor_reg(&sample->cursor, DWARF_REG_FP, &record))
        return false;
    size_t at = 0;
    for (; at < sample->linked_depth && fp != record; at++)
        if (!cursor_load(&sample->cursor, fp, &fp))
            return false;
    for (; at < sample->linked_depth; at++) {
        const struct unwind_rule *rule =
            push_frame(walker, sample->linked_frames[at] & ARCH_CODE_ADDRESS_MASK, false);
        if (!rule || rule->kind == RULE_ROOT)
            return rule != NULL;
    }
    return false;
}

// Returns whether the walk reached the root.
static bool push_user_frames(struct stack_walker *walker, struct raw_sample *sample)
{
    struct unwind_cursor *cursor = &sample->cursor;
    uint64_t leaf_fp = cursor->regs[DWARF_REG_FP];
    for (const struct unwind_rule *rule;
         (rule = push_frame(walker, cursor->pc, cursor->interrupted));) {
        enum unwind_result result = unwind_step(cursor, rule);
        if (result == UNWIND_LOST)
            return rule->kind == RULE_STACK_SWITCH && follow_linked_frames(walker, sample, leaf_fp);
        if (result == UNWIND_ROOT)
            return true;
    }
    return false;
}

static uint32_t process_frame(struct tally *tally, const struct process *process)
{
    return tally_named_frame(tally, *process->name ? process->name : FRAME_UNKNOWN);
}

uint32_t stack_walk(struct stack_walker *walker, const struct process *process,
                    struct raw_sample *sample)
{
    walker->process = process;
    walker->region = NULL;
    walker->depth = 0;
    for (size_t i = 0; i < MIN(sample->kernel_depth, MAX_STACK_DEPTH / 2); i++)
        walker->frames[walker->depth++] =
            tally_code_frame(walker->tally, NULL, sample->kernel_frames[i] - (i > 0));

    // In the middle of an exec or an exit, a thread has no user frames to lose.
    bool is_in_code = find_region(walker, sample->cursor.pc);
    bool only_kernel = sample->kernel_depth && (!is_in_code || !sample->cursor.views[0].len);
    if (!only_kernel && !is_in_code)
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_UNKNOWN);
    if (!only_kernel && !push_user_frames(walker, sample))
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_TRUNCATED);
    walker->frames[walker->depth++] = process_frame(walker->tally, process);
    return tally_stack(walker->tally, walker->frames, walker->depth);
}

uint32_t stack_of_unsampled(struct tally *tally, const struct process *process)
{
    uint32_t frames[] = {tally_named_frame(tally, FRAME_UNSAMPLED), process_frame(tally, process)};
    return tally_stack(tally, frames, ARRAY_LEN(frames));
}
