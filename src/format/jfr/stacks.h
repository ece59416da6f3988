// From a chunk's stack traces to a profile's stacks.
#pragma once

#include "format/jfr/chunk.h"
#include "profile/profile.h"

/** What one profile has taken from one chunk. A zeroed one is ready. */
struct jfr_stacks {
    struct map stack_of_key, function_of_key; // the profile's id + 1
    VEC(uint32_t) frames;
    struct buf name;
};

/**
 * Gives the stack of an event, or INTERN_NONE if the chunk lacks it. The frames and names that it
 * adds are taken from the allowance *frames_left.
 */
struct pyro_error *jfr_stack_of(struct jfr_stacks *stacks, struct jfr_chunk *chunk,
                                const struct jfr_record *event, struct pyro_profile *profile,
                                size_t *frames_left, uint32_t *stack);
void jfr_stacks_deinit(struct jfr_stacks *stacks);

/** Cuts from a class's name what differs with each run, so that generated classes merge. */
void jfr_normalise_class(struct buf *name);
