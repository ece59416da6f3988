// Turns what a runtime calls a piece of code into what its language calls the function.
#pragma once

#include "profile/source_frame.h"

enum jit_runtime {
    JIT_OTHER,
    JIT_DOTNET,
    JIT_NODE,
    JIT_JVM
};

/** Stands for a method in the JVM's interpreter that could not be named. */
#define FRAME_INTERPRETED "[interpreted]"

/** Room for a name. Longer ones are cut. */
enum {
    JIT_NAME_SIZE = 2048
};

/** Rewrites `text` in place. The frame points into it, or at constants. */
struct source_frame jit_clean_name(enum jit_runtime runtime, char *text);

/** Drops the numbers that differ from run to run, as in "Shop$$Lambda$14/0x00007f.run". */
void jit_clean_java_method(char *name);
