// Loads and attaches the BPF programs for waits, and runs their surveys. The waits that they
// capture arrive through the sampler's ring. Threads: one at a time.
#pragma once

#include "observe/attach.h"
#include "observe/wait_record.h"

struct bpf_object;
struct wait_probe;

/** Keeps the programs and maps for waits from being loaded with the rest of the object. */
void wait_probe_leave_out(struct bpf_object *object);

/** Starts timing the target's waits. The loaded object must outlive the probe. */
struct pyro_error *wait_probe_create(struct bpf_object *object, const struct target *target,
                                     struct wait_probe **out);
void wait_probe_destroy(struct wait_probe *probe);

struct survey_visitor {
    /** A thread is in a wait that has not been described before. Its stack can be read now. */
    void (*on_sleeper)(struct survey_visitor *visitor, const struct bpf_sleeper *sleeper);

    /** After all of those: a thread is still in the wait that was described, now or earlier. */
    void (*on_still_asleep)(struct survey_visitor *visitor, const struct bpf_still_asleep *asleep);
};

/** Visits the threads that have been waiting since `asleep_by_ns`, or were described before. */
struct pyro_error *wait_probe_survey(struct wait_probe *probe, int64_t asleep_by_ns,
                                     struct survey_visitor *visitor);

/** Returns what has been dropped since the last call. */
struct bpf_wait_losses wait_probe_take_losses(struct wait_probe *probe);
