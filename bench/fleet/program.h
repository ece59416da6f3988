// A made-up program, and profiles of it that are shaped like those of a real Go service.
//
// Threads: any, as a program does not change once it is made.
#pragma once

#include "profile/profile.h"

/** Steps a generator of random numbers, whose state may start as anything. */
uint64_t random_next(uint64_t *state);

/** Returns one of its own for each seed, or NULL when out of memory. Free it with free(). */
struct program *program_create(uint64_t seed);

struct sampling {
    uint64_t seed;
    unsigned deploy; // each moves all addresses and many lines, and renames a few functions
    unsigned samples;
    bool has_new_names; // as code that is generated at run time does
};

/** These fill an empty profile. */
void program_sample_cpu(const struct program *program, struct sampling sampling,
                        struct pyro_profile *out);
void program_sample_heap(const struct program *program, struct sampling sampling,
                         struct pyro_profile *out);
