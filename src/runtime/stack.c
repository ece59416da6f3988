#include "runtime/stack.h"

#include "runtime/state.h"

enum {
    MAX_ATTEMPTS = 64,
    KNOWN_READINGS_PER_NOTE = 8,
    MAX_STEPS = 8 * MAX_RUNTIME_FRAMES
};

void runtime_stack_deinit(struct runtime_stack *stack)
{
    vec_deinit(&stack->frames);
    vec_deinit(&stack->earlier);
    vec_deinit(&stack->accepted);
    footprint_deinit(&stack->footprint);
}

static enum walk_result begin(const struct walk_plan *plan, struct walk *walk)
{
#define BEGIN(name, id)                                                                            \
    if (plan->language == (id))                                                                    \
        return name##_begin(&plan->name, walk);
    EACH_LANGUAGE(BEGIN)
    return WALK_BROKEN;
}

static enum walk_result step(const struct walk_plan *plan, struct walk *walk,
                             struct runtime_frame *frame)
{
#define STEP(name, id)                                                                             \
    if (plan->language == (id))                                                                    \
        return name##_step(&plan->name, walk, frame);
    EACH_LANGUAGE(STEP)
    return WALK_BROKEN;
}

// Returns WALK_END for a whole stack, and WALK_FOUND for one that goes on.
static enum walk_result walk_frames(const struct walk_plan *plan, struct walk walk,
                                    runtime_frames *out)
{
    out->len = 0;
    for (int i = 0; i < MAX_STEPS; i++) {
        struct runtime_frame frame = {0};
        enum walk_result result = step(plan, &walk, &frame);
        if (result == WALK_AGAIN)
            continue;
        if (result != WALK_FOUND || out->len == MAX_RUNTIME_FRAMES)
            return result;
        if (!vec_push(out, frame))
            break;
    }
    return WALK_BROKEN;
}

static bool is_same_path(const runtime_frames *one, const runtime_frames *other)
{
    if (one->len != other->len)
        return false;
    for (size_t i = 0; i < one->len; i++) {
        const struct runtime_frame *a = &one->items[i], *b = &other->items[i];
        if (a->code != b->code || a->owner != b->owner || a->check != b->check ||
            a->flags != b->flags)
            return false;
    }
    return true;
}

static bool is_known(const struct known_paths *known, struct runtime_stack *stack)
{
    if (stack->frames.len && is_same_path(&stack->frames, &stack->accepted))
        return true;
    if (!known_paths_judge(known, &stack->frames).is_known)
        return false;
    stack->accepted.len = 0;
    if (vec_reserve(&stack->accepted, stack->frames.len))
        vec_each (frame, &stack->frames)
            stack->accepted.items[stack->accepted.len++] = *frame;
    return true;
}

static bool attempt(struct runtime *runtime, uint64_t thread, struct runtime_stack *stack)
{
    struct footprint *footprint = &stack->footprint;
    footprint_copy(footprint, runtime->memory);
    footprint->part = FOOTPRINT_HEAD;
    struct walk walk = {.thread = thread, .memory = (uintptr_t)runtime->memory};
    enum walk_result start = begin(&runtime->plan, &walk);
    stack->holds_lock = walk.holds_lock;
    stack->frames.len = 0;
    stack->is_truncated = false;
    uint64_t former_odd_call = stack->odd_call;
    stack->odd_call = 0;
    if (start == WALK_END || start == WALK_BROKEN)
        return start == WALK_END;

    footprint->part = FOOTPRINT_AFTER;
    enum walk_result end = walk_frames(&runtime->plan, walk, &stack->frames);
    // A known path needs no second copy. That is walked now and then, to keep the counts true.
    struct known_paths *known = &runtime->state->paths;
    bool was_known = end == WALK_END && is_known(known, stack);
    if (was_known && ++stack->known_readings % KNOWN_READINGS_PER_NOTE)
        return true;

    footprint->part = FOOTPRINT_BEFORE;
    enum walk_result earlier_end = walk_frames(&runtime->plan, walk, &stack->earlier);
    if (end != WALK_BROKEN && end == earlier_end && !footprint->has_missed &&
        is_same_path(&stack->earlier, &stack->frames)) {
        // Copies can be torn alike, by a program that repeats itself. That does not happen twice.
        uint64_t odd_call = known_paths_judge(known, &stack->frames).odd_call;
        bool is_trusted = was_known || !odd_call || odd_call == former_odd_call;
        known_paths_note(known, &stack->frames, was_known ? KNOWN_READINGS_PER_NOTE : 1);
        stack->odd_call = odd_call;
        stack->is_truncated = end == WALK_FOUND;
        return is_trusted;
    }
    if (was_known)
        return true;
    runtime_frames later = stack->frames;
    stack->frames = stack->earlier;
    stack->earlier = later;
    return earlier_end == WALK_END && is_known(known, stack);
}

bool runtime_read_stack(struct runtime *runtime, uint64_t thread, struct runtime_stack *stack)
{
    footprint_age(&stack->footprint);
    runtime->memory->footprint = &stack->footprint;
    bool is_whole = false;
    for (int i = 0; !is_whole && i < MAX_ATTEMPTS; i++)
        is_whole = attempt(runtime, thread, stack);
    runtime->memory->footprint = NULL;
    return is_whole;
}
