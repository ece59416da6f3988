// The settings of `pyrometer ebpf`, from its flags, the variables and its file.
#pragma once

#include "cli/session_flags.h"
#include "cli/upload_flags.h"
#include "workload/labeller.h"

struct ebpf_settings {
    struct session_flags profiler;
    struct upload_flags upload;
    struct labeller_options labels;
    const char *cgroup; // or NULL
    int64_t max_memory_mib;
    bool attach;
};

/** `out` must be zeroed, and points into `arguments`. */
struct pyro_error *ebpf_settings_read(char **argv, struct arguments *arguments,
                                      struct ebpf_settings *out);
void ebpf_settings_deinit(struct ebpf_settings *settings);
