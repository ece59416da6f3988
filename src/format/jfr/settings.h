// What a recording's jdk.ActiveSetting events say about how it was sampled.
#pragma once

#include "format/jfr/chunk.h"

/** They last from one chunk to the next. A zeroed set is ready. */
struct jfr_settings {
    char engine[64]; // async-profiler's "event", such as "itimer" or "wall"; else ""
    int64_t interval_ns, wall_interval_ns; // 0 where none is stated
};

/** Takes in those of one chunk. */
struct pyro_error *jfr_settings_update(struct jfr_settings *settings, struct jfr_chunk *chunk);

/** Return what one sample of CPU time, or one of the wall clock, stands for. */
int64_t jfr_cpu_period_ns(const struct jfr_settings *settings);
int64_t jfr_wall_period_ns(const struct jfr_settings *settings);

static inline bool jfr_engine_is_wall(const struct jfr_settings *settings)
{
    return !strcmp(settings->engine, "wall");
}
