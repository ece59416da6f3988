// What the frames of a process will lack, and the flag that would mend it.
#pragma once

#include "runtime/jit/code.h"
#include "runtime/jit/diagnosis.h"

/** Logs each kind of finding once, over all processes. The caller holds `asking_lock`. */
void findings_tell(struct jit_code *code);
