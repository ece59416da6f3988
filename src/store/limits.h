// What the store accepts. docs/uploading.md lists these for users.
#pragma once

#include <stdint.h>

#define MS_PER_MINUTE INT64_C(60000)
#define MS_PER_HOUR (60 * MS_PER_MINUTE)
#define MS_PER_DAY (24 * MS_PER_HOUR)

enum {
    // Defaults for struct store_options.
    LIMIT_LABELS = 64,        // per series, besides those that the store adds
    LIMIT_STACK_DEPTH = 8192, // locations
    LIMIT_SERIES = 500000,    // that are active, per tenant

    // Past these a profile is refused.
    LIMIT_TENANT_BYTES = 150,
    LIMIT_SAMPLE_TYPES = 64,
    LIMIT_FUTURE_MINUTES = 10,
    LIMIT_BATCH_VALUES = 4 << 20, // samples times sample types
    LIMIT_BATCH_FRAMES = 8 << 20, // over its distinct stacks
    LIMIT_BATCH_SERVICES = 4096,

    // Past these a profile's samples lose their labels, and the batch's later profiles are refused.
    LIMIT_BATCH_SERIES = 50000,
    LIMIT_BATCH_LABEL_BYTES = 32 << 20,

    // Past these something is cut.
    LIMIT_LABEL_NAME_BYTES = 1024,
    LIMIT_LABEL_VALUE_BYTES = 2048,
    LIMIT_STRING_BYTES = 65535,

    RETENTION_PER_GRACE = 30, // what comes already expired is kept for this part of the retention
    RETRY_MINUTES = 15,
    ACTIVE_MINUTES = 30 // how long a series counts as active after its last upload
};
