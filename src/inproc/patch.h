// Installs hooks without LD_PRELOAD, by rewriting the GOT of every loaded module. They stay for
// good, and pass straight through while their kind is off. One call at a time, and none during
// fork.
#pragma once

#include "inproc/probe/hooks.h"

/** Installs a table's hooks, unless they already are. A static program has nothing to rewrite. */
void patch_install(const struct hook *hooks);

/** Extends what is installed to modules that were loaded since. Cheap when there are none. */
void patch_refresh(void);
