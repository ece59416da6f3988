// The names of the code that one process generates as it runs.
//
// Threads: one that follows the process, and one that names its frames.
#pragma once

#include "base/log.h"
#include "base/maps_line.h"
#include "profile/profile.h"

struct jit_options {
    bool may_attach; // ask a running JVM or .NET process for its map
    bool is_started; // the process got jit_add_variables(), so the files that those cause are ours
    const struct log *log;
};

struct jit_code;

typedef VEC(char *) variable_list;

/** Appends the "NAME=value" variables that make runtimes tell of their code. */
struct pyro_error *jit_add_variables(struct arena *arena, variable_list *variables);

/** Takes note of executable memory, and sets *code once the process seems to generate any. */
void jit_notice(struct jit_code **code, pid_t pid, const struct mapped_region *region,
                const struct jit_options *options);

/** References are counted. jit_unref() accepts NULL. */
struct jit_code *jit_ref(struct jit_code *code);
void jit_unref(struct jit_code *code);

/** Returns a number that tells apart what lay at an address at different times. */
uint32_t jit_moment(struct jit_code *code, uint64_t runtime_addr, int64_t time_ns);

/** Adds the location of an instruction to a profile. Slow work stops at `deadline_ns`. */
uint32_t jit_locate(struct jit_code *code, uint64_t runtime_addr, uint32_t moment,
                    int64_t deadline_ns, struct pyro_profile *profile);
