#include "observe/stack_walk.h"

#include <string.h>

#include "observe/yjit_frame.h"
#include "runtime/jit/recognise.h"
#include "unwind/code.h"

static const struct code_region *find_region(struct stack_walker *walker, uint64_t runtime_addr)
{
    const struct code_region *region = walker->region;
    if (!region || runtime_addr < region->start || runtime_addr >= region->end)
        region = walker->region = process_find(walker->process, runtime_addr);
    return region;
}

// Whether a rule leads from the cursor's frame to code.
static bool leads_to_code(const struct stack_walker *walker, struct unwind_cursor cursor,
                          const struct unwind_rule *rule)
{
    return unwind_step(&cursor, rule) == UNWIND_STEPPED && process_find(walker->process, cursor.pc);
}

static const struct unwind_rule *push_generated_frame(struct stack_walker *walker,
                                                      const struct unwind_cursor *cursor)
{
    static const struct unwind_rule by_frame_pointer = {.kind = RULE_FRAME_POINTER};
    struct jit_code *jit = walker->process->jit;
    if (!jit) {
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_UNKNOWN);
        return &by_frame_pointer;
    }
    struct jit_place place = jit_place_of(jit, instruction_of(cursor->pc, cursor->interrupted),
                                          cursor_method_slot(cursor), walker->time_ns);
    walker->frames[walker->depth++] =
        tally_jit_frame(walker->tally, jit, place.address, place.moment);
    struct unwind_rule *rule = &walker->generated;
    bool is_known = jit_frame_rule(jit, cursor->pc, cursor->interrupted, place, rule) &&
                    leads_to_code(walker, *cursor, rule);
    return is_known ? rule : &by_frame_pointer;
}

// Adds the cursor's frame and returns its rule. NULL if it is not in code, or the stack is full.
static const struct unwind_rule *push_frame(struct stack_walker *walker,
                                            const struct unwind_cursor *cursor)
{
    const struct code_region *region = find_region(walker, cursor->pc);
    if (!region || walker->depth >= MAX_STACK_DEPTH)
        return NULL;
    struct binary *binary = region->binary;
    bool is_generated = !binary || (!binary->module && jit_is_managed_file(binary->path));
    struct site *site =
        is_generated ? NULL : binary_site(binary, cursor->pc - region->bias, cursor->interrupted);
    if (!site)
        return push_generated_frame(walker, cursor);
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
        struct unwind_cursor linked = {sample->linked_frames[at] & ARCH_CODE_ADDRESS_MASK};
        const struct unwind_rule *rule = push_frame(walker, &linked);
        if (!rule || rule->kind == RULE_ROOT)
            return rule != NULL;
    }
    return false;
}

// Opcache's JIT jumps to its code from PHP's loop, and so has no native frame of its own.
static struct unwind_cursor *in_loop(struct stack_walker *walker, struct unwind_cursor *cursor)
{
    const struct runtime *runtime = walker->process->runtime;
    const struct code_region *region = find_region(walker, cursor->pc);
    if (runtime && runtime->engine->compiled_stand_in && region && region->binary &&
        !region->binary->module && !strcmp(region->binary->path, "/dev/zero"))
        cursor->pc = runtime->bias + runtime->engine->compiled_stand_in;
    return cursor;
}

// Returns whether the walk reached the root.
static bool push_user_frames(struct stack_walker *walker, struct raw_sample *sample)
{
    struct unwind_cursor *cursor = &sample->cursor;
    uint64_t leaf_fp = cursor->regs[DWARF_REG_FP];
    for (const struct unwind_rule *rule; (rule = push_frame(walker, in_loop(walker, cursor)));) {
        uint64_t pc = instruction_of(cursor->pc, cursor->interrupted);
        const struct unwind_rule *by_yjit =
            walker->region->binary ? NULL : yjit_frame_rule(walker->process, cursor);
        enum unwind_result result = unwind_step(cursor, by_yjit ?: rule);
        if (sample->interpreted.depth)
            interleaver_note(&walker->interleaver, walker->region, pc,
                             result == UNWIND_STEPPED ? cursor->regs[DWARF_REG_SP] : 0);
        if (result == UNWIND_LOST)
            return rule->kind == RULE_STACK_SWITCH && follow_linked_frames(walker, sample, leaf_fp);
        if (result == UNWIND_ROOT)
            return true;
    }
    return false;
}

// Adds what a stack stands on, and returns how many frames that is.
static size_t add_roots(struct tally *tally, const struct process *process, uint32_t *frames)
{
    size_t count = 0;
    frames[count++] = tally_named_frame(tally, *process->name ? process->name : FRAME_UNKNOWN);
    if (process->labels_len)
        frames[count++] = tally_labels_frame(tally, process->labels, process->labels_len);
    return count;
}

static uint32_t thread_frame(struct stack_walker *walker, struct thread *thread,
                             const struct raw_sample *sample)
{
    const char *name = sample->interpreted.thread
                           ? runtime_thread_name(thread->process->runtime,
                                                 sample->interpreted.thread, sample->time_ns)
                           : "";
    return tally_thread_frame(walker->tally, *name ? name : tracker_thread_name(thread),
                              thread->tid);
}

static void push_frames(struct stack_walker *walker, struct raw_sample *sample)
{
    for (size_t i = 0; i < MIN(sample->kernel_depth, MAX_STACK_DEPTH / 2); i++)
        walker->frames[walker->depth++] =
            tally_code_frame(walker->tally, NULL, sample->kernel_frames[i] - (i > 0));

    // In the middle of an exec or an exit, a thread has no user frames to lose.
    bool is_in_code = find_region(walker, sample->cursor.pc);
    if (sample->kernel_depth && (!is_in_code || !sample->cursor.views[0].len))
        return;
    if (!is_in_code)
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_UNKNOWN);
    size_t first = walker->depth;
    interleaver_start(&walker->interleaver, walker->process->runtime, walker->tally,
                      walker->tally_serial);
    bool is_whole = push_user_frames(walker, sample);
    if (sample->interpreted.depth)
        walker->depth = first + interleave(&walker->interleaver, &sample->interpreted,
                                           walker->frames + first, &is_whole);
    if (!is_whole)
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_TRUNCATED);
}

uint32_t stack_walk(struct stack_walker *walker, struct thread *thread, struct raw_sample *sample)
{
    walker->process = thread->process;
    walker->time_ns = sample->time_ns;
    walker->region = NULL;
    walker->depth = 0;
    if (sample->interpreted.thread && sample->interpreted.ending == WALK_BROKEN)
        walker->frames[walker->depth++] = tally_named_frame(walker->tally, FRAME_LOST);
    else
        push_frames(walker, sample);
    walker->depth += add_roots(walker->tally, thread->process, walker->frames + walker->depth);
    if (walker->with_threads)
        walker->frames[walker->depth++] = thread_frame(walker, thread, sample);
    return tally_stack(walker->tally, walker->frames, walker->depth);
}

uint32_t stack_of_note(struct tally *tally, const struct process *process, const char *note)
{
    uint32_t frames[3] = {tally_named_frame(tally, note)};
    return tally_stack(tally, frames, 1 + add_roots(tally, process, frames + 1));
}
