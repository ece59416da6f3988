// The remedy for a lack of capabilities, in the form that fits this host.
#pragma once

#include "cli/doctor_host.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

/** Other users' files in /proc say where their threads wait, and which binaries they run. */
#define FOR_OTHER_USERS (CAPABILITY(SYS_PTRACE) | CAPABILITY(DAC_READ_SEARCH))
#define FOR_BPF (CAPABILITY(BPF) | CAPABILITY(PERFMON) | CAPABILITY(SYSLOG) | FOR_OTHER_USERS)

bool host_grants_all(const struct host *host, uint64_t capabilities);

void advise_capabilities(const struct host *host, uint64_t capabilities);
