// Tries each way of profiling on a child of our own, from a process that then exits. So whatever a
// mode does to signals, limits or descriptors, and any filter that kills it, leaves us as we were.
#pragma once

#include "base/error.h"

/** `mode` and `kind` are as for --mode and --profile. It succeeds once a sample has come. */
struct pyro_error *try_sampling(const char *mode, const char *kind);

struct pyro_error *try_preloading(void);

/** Reads the memory of a child, or else of a process of this user that the reader did not start. */
struct pyro_error *try_reading(bool of_child);

/** Each opens a perf event that counts and samples nothing. */
struct pyro_error *try_event_on_cpu(void);
struct pyro_error *try_event_in_kernel(void);
