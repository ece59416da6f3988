// The environment in which .NET and Node.js tell of their code. For the JVM, which announces any
// options that it takes from there, see observe/preload_java.h.
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "runtime/jit/names.h"
#include "runtime/jit/target.h"

typedef VEC(char *) variable_list;

/** Appends "NAME=value" variables for a command, keeping what our own environment has. */
struct pyro_error *jit_add_variables(char *const *argv, struct arena *arena,
                                     variable_list *variables);

/** Whether a descendant of that command would write no map but for us. */
bool jit_variables_cause_maps(enum jit_runtime runtime, const struct jit_target *target);
