// Samples the threads of one process that runs an interpreter.
//
// Only the threads that have run lately are looked at in each round. The process's CPU clock is the
// sum of its threads', so it tells when any other has run.
#pragma once

#include "runtime/poll/round.h"

struct polled_interpreter;

/** Takes the runtime, also on error. Past CPU time is counted only `from_birth`. */
struct pyro_error *polled_interpreter_create(struct runtime *runtime, bool from_birth,
                                             struct polled_interpreter **out);

/** Settles its threads. NULL is allowed. */
void polled_interpreter_destroy(struct polled_interpreter *interpreter, struct round *round);

/**
 * `cpu_ns` is the process's clock, just read. Returns whether the process is calm: since the last
 * round each thread has either slept, or run the interpreter's code without a break.
 */
bool polled_interpreter_sample(struct polled_interpreter *interpreter, struct round *round,
                               int64_t cpu_ns);

/** Puts all of one kind in its ledger, which is about to be taken. */
void polled_interpreter_settle(struct polled_interpreter *interpreter, struct round *round,
                               enum pyro_kind kind);

/** The interpreter has ended, with the process's clock at `cpu_ns`. */
void polled_interpreter_end_at(struct polled_interpreter *interpreter, int64_t cpu_ns);
