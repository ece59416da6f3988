// Names the code that processes generate as they run: that of .NET, Node.js, the JVM, and anything
// else that writes a perf map or jitdump. The samplers of one target share one `struct jit`.
//
// Threads: any.
#pragma once

#include "base/log.h"
#include "base/maps_line.h"
#include "profile/profile.h"
#include "unwind/rule.h"

struct jit_options {
    bool may_attach; // ask a running JVM or .NET process for its map
    bool is_started; // the target got jit_add_variables(), so what those cause is ours to remove
    size_t memory_limit; // for the names of all processes; 0 gives 256 MB
    const struct log *log;
};

struct jit;

struct pyro_error *jit_create(const struct jit_options *options, struct jit **out);

/** Every reference to a process's code must have been dropped. */
void jit_destroy(struct jit *jit);

/** The generated code of one process. */
struct jit_code;

/**
 * Takes note of executable memory, and sets *code to a reference once the process seems to generate
 * any. `jit` may be NULL.
 */
void jit_notice(struct jit *jit, struct jit_code **code, pid_t pid,
                const struct mapped_region *region);

/** The last jit_unref() undoes what we asked of the process. It accepts NULL. */
struct jit_code *jit_ref(struct jit_code *code);
void jit_unref(struct jit_code *code);

/** What a frame ran. Frames with equal places get the same name. */
struct jit_place {
    uint64_t address;
    uint32_t moment; // tells apart what lay at the address at different times
};

/** `method` is from cursor_method_slot(). `time_ns` is on the monotonic clock. */
struct jit_place jit_place_of(struct jit_code *code, uint64_t runtime_addr, uint64_t method,
                              int64_t time_ns);

/**
 * Gives the rule for a frame at `pc`, which is in that place; or returns false if its frame record
 * is all that there is to go by. It can err, so check where it leads.
 */
bool jit_frame_rule(struct jit_code *code, uint64_t pc, bool interrupted, struct jit_place place,
                    struct unwind_rule *rule);

/** Adds the location of a place to a profile. Slow work stops at `deadline_ns`. */
uint32_t jit_locate(struct jit_code *code, uint64_t address, uint32_t moment, int64_t deadline_ns,
                    struct pyro_profile *profile);
