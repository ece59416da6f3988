// For readers that meet a stack's frames from the root on: the profile that is being built, and the
// stack that the next sample will have.
#pragma once

#include "format/text.h"
#include "profile/profile.h"

struct open_stack {
    struct pyro_profile *profile;
    VEC(uint32_t) frames; // location ids, root first; shorten it to return from calls

    size_t frames_left, kept_frames_left;
    VEC(uint32_t) leaf_first;
    VEC(uint32_t) location_of_name; // by string id; 0 until the name is first a frame
};

/** Gives a zeroed `stack` a profile without columns. `input_len` bounds how large it may grow. */
struct pyro_error *open_stack_init(struct open_stack *stack, size_t input_len);
void open_stack_deinit(struct open_stack *stack);

/** Pushes a frame of which only the name is known, and which is valid UTF-8. */
struct pyro_error *open_stack_push(struct open_stack *stack, struct text name);

/** Adds a sample of the frames that are open, with one value per column. */
struct pyro_error *open_stack_add_sample(struct open_stack *stack, uint32_t labels,
                                         const int64_t *values);

/** Hands the profile over. */
struct pyro_error *open_stack_finish(struct open_stack *stack, struct pyro_profile **out);
