// The part of doctor that looks for symbols and unwind data in the files that a process runs.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct pyro_error *doctor_binaries(pid_t tid);
