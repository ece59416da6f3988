// HotSpot's attach protocol, through which version 17 and later write a map of their code.
#pragma once

#include "runtime/jit/hotspot.h"

/** Whether its compiled code keeps frame pointers, or there is none. */
bool jvm_keeps_callers(const struct jit_target *target, const struct hotspot *vm);

/**
 * Returns why asking would fail or might do harm, or NULL. ERROR_DEADLINE means that it may be
 * safe later. It sends nothing.
 */
struct pyro_error *jvm_check_attach(const struct jit_target *target, const struct hotspot *vm);

/** Has it write /tmp/perf-PID.map, after those checks. */
struct pyro_error *jvm_write_map(const struct jit_target *target, const struct hotspot *vm,
                                 int64_t deadline_ns);
