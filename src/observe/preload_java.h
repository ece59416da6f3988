// Gives a JVM that we start the options that profiling needs, by preloading preload/java/launch.c.
#pragma once

#include "runtime/jit/variables.h"

/**
 * Adds that library to LD_PRELOAD among `variables`, but only for a command that may lead to a JVM:
 * a preloaded library is not without effects, in a chroot or a program of another architecture.
 */
struct pyro_error *preload_java_add(char *const *argv, struct arena *arena,
                                    variable_list *variables);
