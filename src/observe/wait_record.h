// What the BPF programs for waits and wait_probe.c say to each other. Times are monotonic.
// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#pragma once

#include "observe/bpf_record.h"
#include "observe/stack_plan.h"

enum wait_scope {
    WAITS_OF_PROCESS,
    WAITS_OF_CGROUP,
    WAITS_OF_MACHINE
};

/** Whose waits are wanted. Ids are those of the profiler's PID namespace. */
struct bpf_wait_control {
    __u64 cgroup_id;
    __u64 asleep_by_ns; // a survey describes only the waits that had begun by then
    __u32 pid, own_pid;
    __u8 scope, with_subprocesses;
    __u8 adopts; // a survey looks for targets, too
};

struct bpf_wait_losses {
    __u64 waits, wait_ns;
};

/** A thread that a survey found waiting, with all that is needed to read its stack. */
struct bpf_sleeper {
    __u64 began_ns;
    __u32 pid;
    struct stack_owner owner;
    __u64 regs[PT_REGS_WORDS];
    struct kernel_stack kernel;
};

/** A thread that has not run since it was described. */
struct bpf_still_asleep {
    __u64 began_ns, until_ns;
    __u32 tid, is_runnable;
};
