// An interpreter's threads, and which of the kernel's they are.
#pragma once

#include "runtime/runtime.h"

/**
 * Replaces `out` with the threads. Each `tid` is as our /proc has it, whatever the process's PID
 * namespace, or 0 for a thread that the kernel does not have. False if the list kept changing.
 */
bool runtime_list_threads(struct runtime *runtime, bool with_names, runtime_threads *out);

/** Call it when a thread is new: its object may lie where that of one with another name did. */
void runtime_expire_thread_names(struct runtime *runtime);
