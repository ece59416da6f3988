// How a process with the preload library finds the profiler that started it. Both come from one
// binary, so nothing here has to stay as it is.
//
// Each process makes its region as a sealed memfd, connects, sends a hello with the descriptor, and
// closes both. It keeps no descriptor, and never waits for an answer.
#pragma once

#include "inproc/region.h"

/** Holds the numbers of enum preload_field in hex, each followed by a colon, then the socket's
 * name. */
#define PRELOAD_VARIABLE "PYROMETER_PRELOAD"

enum preload_field {
    PRELOAD_SECRET, // the socket's name is public, but the environment is not
    PRELOAD_KINDS,
    PRELOAD_HZ,
    PRELOAD_HEAP_INTERVAL,
    PRELOAD_ONLY_CHILD_OF, // a pid, if subprocesses are left out
    PRELOAD_FIELD_COUNT,
};

struct preload_hello {
    uint64_t secret;
    char process_name[COMM_SIZE];
};
