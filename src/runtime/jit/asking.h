// When to ask a JVM or .NET process for its map. One whose code is never sampled is never asked.
#pragma once

#include "runtime/jit/code.h"

/** Asks if samples lack names and the last time is long enough ago. Returns when to call again. */
int64_t asking_tend(struct jit_code *code, int64_t now_ns);

/** Brings the names up to date, once for each collection, which its deadline tells apart. */
void asking_refresh(struct jit_code *code, int64_t deadline_ns);

/** Returns why a process that has no map could not be asked for one, or NULL. It sends nothing. */
struct pyro_error *asking_check(struct jit_code *code);

/** Stops the maps that we started. */
void asking_undo(struct jit_code *code);
