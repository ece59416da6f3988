// What the store has taken in since it was opened, and what it holds in memory now.
#pragma once

#include "store/s3/s3.h"

struct store;

/** Things that happen to an uploaded profile. Each counts once per profile. */
enum store_event {
    STORE_ACCEPTED, // made durable, or found to be a retry
    STORE_RETRY,

    STORE_REFUSED_INVALID, // unreadable, too large, or against a rule
    STORE_REFUSED_CLOCK,   // stamped in the future
    STORE_REFUSED_SERIES,  // past max_series
    STORE_REFUSED_BUSY,    // too many large uploads were waiting to be read
    STORE_REFUSED_DISK,    // the queue was full, or the write failed

    // Stored, but worth knowing.
    STORE_LABEL_FIXED,  // a label was repaired, cut or dropped
    STORE_LABEL_CAPPED, // a label had too many values, or made too many series
    STORE_STACK_CUT,    // past max_stack_depth
    STORE_OLD_TIME,     // stamped over a day ago

    STORE_EVENT_COUNT
};

struct store_stats {
    // These only grow.
    uint64_t events[STORE_EVENT_COUNT];
    uint64_t received_bytes, samples; // of accepted profiles

    size_t active_series; // of all tenants
    size_t queued_bytes, dictionary_bytes, cache_bytes;

    // As of the latest round of upkeep.
    uint64_t disk_bytes, blocks, waiting_epochs;
    uint64_t blocks_written, upkeep_failures;
    size_t damaged_files; // that have been met

    bool is_node; // of a cluster, which alone has these
    uint64_t s3_requests[S3_OPERATION_COUNT], postgres_statements;
};

/** Threads: any. */
struct store_stats store_stats(struct store *store);

/** Returns a word for a metric's label, such as "refused_clock". */
const char *store_event_name(enum store_event event);
