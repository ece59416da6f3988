// Installs hooks without LD_PRELOAD, by rewriting the GOT of every loaded module. They stay for
// good, and pass straight through while their kind is off. One call at a time, and none during
// fork. Both calls wait for the loader's lock, which a constructor holds while dlopen runs it.
//
// The preload library uses this too, so it keeps to the probe's rules on libc calls.
#pragma once

#include "inproc/probe/hooks.h"

/** Installs a table's hooks, unless they already are. A static program has nothing to rewrite. */
void patch_install(const struct hook *hooks);

/**
 * The same in steps, for a caller that has a lock of its own. The first waits for the loader, and
 * may run at any time. The second never waits, and takes effect at the next patch_refresh().
 */
void patch_find_originals(const struct hook *hooks);
void patch_add(const struct hook *hooks);

/**
 * Extends what is installed to modules that were loaded since. Cheap when there are none. Otherwise
 * it calls `wait`, which must call patch_wait_for_loader(), and may drop a lock around that.
 */
void patch_refresh(void (*wait)(void));

/** Returns once no dlopen that had begun is still under way. */
void patch_wait_for_loader(void);
