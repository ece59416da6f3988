// Names frames inside the profiled process itself, where there is no child to do it.
// Threads: any. A fork never waits for it, and the child can use it.
#pragma once

#include "profile/profile.h"
#include "symbol/module.h"

/**
 * Keeps a module for good, so that its frames can be named even once its file is gone. Returns the
 * one that is kept, which is an earlier one if that is the same file. Takes the reference.
 */
struct module *own_names_keep(struct module *module);

/**
 * Gives lines to every location that has none and whose mapping is that of a kept module: its path
 * and build id, and its module_segment with `start` as the ELF address. On error nothing changes.
 */
struct pyro_error *own_names_resolve(struct pyro_profile *profile);
