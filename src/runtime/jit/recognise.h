// Tells a runtime from what its process has mapped, whatever the program is called.
#pragma once

#include "base/maps_line.h"
#include "runtime/jit/names.h"
#include "runtime/jit/target.h"

/** Whether a process with this executable memory may generate code. It reads nothing. */
bool jit_is_sign_of_generating(const struct mapped_region *region);

enum jit_runtime jit_runtime_of_region(const struct mapped_region *region);

/** For a runtime that is linked into the program itself. */
enum jit_runtime jit_runtime_of_program(const struct jit_target *target);

/** Whether a file that is no binary holds code of .NET: its memfd, or a precompiled assembly. */
bool jit_is_managed_file(const char *path);

/** Runtimes map their jitdump files as executable, just so that profilers hear of them. */
bool jit_is_dump(const struct mapped_region *region);

/** Returns "JVM" and the like, or NULL. */
const char *jit_runtime_name(enum jit_runtime runtime);
