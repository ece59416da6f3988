// The part of doctor that says which modes this host allows.
#pragma once

#include "cli/doctor_host.h"

struct allowed_modes {
    bool bpf, perf, memory, preload;
};

struct allowed_modes doctor_modes(const struct host *host);
