// What the parts of a poller share as it goes round its processes and threads.
#pragma once

#include <stdatomic.h>

#include "runtime/poll/ledger.h"
#include "runtime/poll/spans.h"
#include "runtime/poller.h"

struct round {
    struct poller_options options;
    int64_t period_ns;
    int64_t now_ns;
    int64_t tick, previous_tick; // periods from the start to this round and to the one before

    struct ledger cpu, wall;
    struct spans spans;
    _Atomic uint64_t sample_count;
    _Atomic int64_t cpu_ns;
};

/** Whether the poller takes this kind, and no other sampler does. */
static inline bool round_owns(const struct round *round, uint32_t kinds)
{
    return round->options.kinds & ~round->options.shared_kinds & kinds;
}
