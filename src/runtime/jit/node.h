// The options of Node.js. With a perf map V8 also makes a log in the working folder, one for each
// thread that runs JavaScript, and NODE_OPTIONS does not take the option that would prevent that.
#pragma once

#include "runtime/jit/target.h"

#define NODE_MAP_FLAG "--perf-basic-prof"
#define NODE_INTERPRETER_FLAG "--interpreted-frames-native-stack"
#define NODE_FLAGS NODE_MAP_FLAG " " NODE_INTERPRETER_FLAG

/** Whether it plainly has the flag for a map, but not that for its interpreter. */
bool node_hides_interpreted(const struct jit_target *target);

/** Returns its working folder, or -1 if it has options of its own that ask for a log. */
int node_open_folder_of_logs(const struct jit_target *target);

/** `folder_fd` may be -1. */
void node_remove_logs(const struct jit_target *target, int folder_fd);
