// Why this host refuses something, and what would change that.
#pragma once

#include "cli/doctor_host.h"

/**
 * Each reports every obstacle that it sees, since removing only the first would not help, and
 * returns whether there was any. `refusal` is the message with which the trial failed.
 */
bool explain_bpf(const struct host *host, const char *refusal);
bool explain_perf(const struct host *host, const char *refusal);
bool explain_memory(const struct host *host);

/** These are for modes that work, but not in full. */
void explain_kernel_names(const struct host *host);
void explain_kernel_time(const struct host *host);
void explain_pid_namespace(void);
