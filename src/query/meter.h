// Holds a query to its limits of time and memory.
#pragma once

#include "query/query.h"

/** Fails once the time is up or the client has gone. Cheap enough to call for each profile. */
struct pyro_error *limits_check_time(const struct query_limits *limits);

/** What a query holds in memory. Each part's size is estimated by the code that grows it. */
enum meter_part {
    METER_PROFILES,   // the list of those to read
    METER_UPLOADS,    // when each instance reported
    METER_DICTIONARY, // the one in hand, and its sums
    METER_ANSWER,     // with what it takes to encode it
    METER_KEPT,       // an answer from an earlier stage
    METER_PART_COUNT
};

/** Set the first field of a zeroed one. Threads: any. */
struct meter {
    const struct query_limits *limits;
    atomic_size_t bytes[METER_PART_COUNT];
};

/** Records a part's size. Fails if all parts together pass the limit, or as limits_check_time(). */
struct pyro_error *meter_set(struct meter *meter, enum meter_part part, size_t bytes);

/** Estimates a table of strings or label sets that goes into an answer. */
size_t answer_bytes_of(const struct intern *table);
