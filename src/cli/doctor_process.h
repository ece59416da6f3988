// The part of doctor that says what the profile of a running process would lack.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "cli/doctor_modes.h"

/** It only reads. `can_profile` tells whether some mode would give any profile. */
struct pyro_error *doctor_process(pid_t pid, struct allowed_modes allowed, bool *can_profile);
