// What a profile of a running process would lack of its generated code.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct jit_diagnosis {
    const char *runtime; // "JVM", ".NET", "Node.js" or NULL
    bool needs_asking;   // for its map
    size_t count;
    struct pyro_error *findings[2]; // each is "what is missing; the remedy"
};

/** It changes nothing: the process gets no request and no signal. */
void jit_diagnose(pid_t pid, struct jit_diagnosis *out);
void jit_diagnosis_deinit(struct jit_diagnosis *diagnosis);
