#include "format/open_stack.h"

#include "format/bounds.h"

#define MOST_DEPTH (1 << 20)

struct pyro_error *open_stack_init(struct open_stack *stack, size_t input_len)
{
    stack->frames_left = frame_allowance(input_len);
    stack->kept_frames_left = kept_frame_allowance(input_len);
    return profile_create(&stack->profile);
}

void open_stack_deinit(struct open_stack *stack)
{
    profile_destroy(stack->profile);
    vec_deinit(&stack->frames);
    vec_deinit(&stack->leaf_first);
    vec_deinit(&stack->location_of_name);
}

struct pyro_error *open_stack_push(struct open_stack *stack, struct text name)
{
    if (stack->frames.len >= MOST_DEPTH)
        return error_new(PYRO_ERROR_LIMIT, "a stack has more than %d frames", MOST_DEPTH);
    uint32_t id = profile_add_text(stack->profile, name.data, name.len);
    if (id >= stack->location_of_name.len && !vec_resize(&stack->location_of_name, id + 1))
        return error_no_memory();
    uint32_t *location = &stack->location_of_name.items[id];
    if (!*location)
        *location = profile_add_named_location(stack->profile, name.data, name.len);
    return vec_push(&stack->frames, *location) ? NULL : error_no_memory();
}

struct pyro_error *open_stack_add_sample(struct open_stack *stack, uint32_t labels,
                                         const int64_t *values)
{
    size_t depth = stack->frames.len;
    TRY(spend(&stack->frames_left, depth, "frames"));
    if (!vec_resize(&stack->leaf_first, depth))
        return error_no_memory();
    for (size_t i = 0; i < depth; i++)
        stack->leaf_first.items[i] = stack->frames.items[depth - 1 - i];
    uint32_t known = intern_count(&stack->profile->stacks);
    uint32_t id = profile_add_stack(stack->profile, stack->leaf_first.items, depth);
    profile_add_sample(stack->profile, id, labels, values);
    return spend(&stack->kept_frames_left, id == known ? depth : 0, "frames");
}

struct pyro_error *open_stack_finish(struct open_stack *stack, struct pyro_profile **out)
{
    TRY(profile_error(stack->profile));
    *out = TAKE(stack->profile);
    return NULL;
}
