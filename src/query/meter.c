#include "query/meter.h"

#include "base/clock.h"

// What was gathered, the result, the message and its encoding.
#define ANSWER_COPIES 4

#define REMEDY "narrow its range or its selector"

struct pyro_error *limits_check_time(const struct query_limits *limits)
{
    if (limits->is_abandoned && atomic_load_explicit(limits->is_abandoned, memory_order_relaxed))
        return error_new(ERROR_CANCELLED, "the query was cancelled");
    if (!limits->timeout_ns && !limits->client_deadline_ns)
        return NULL;
    int64_t now_ns = clock_monotonic_ns();
    if (limits->client_deadline_ns && now_ns >= limits->client_deadline_ns)
        return error_new(ERROR_DEADLINE, "the query passed the deadline that its client set");
    if (limits->timeout_ns && now_ns - limits->started_ns >= limits->timeout_ns)
        return error_new(PYRO_ERROR_LIMIT,
                         "the query took longer than the limit of %g s (--query-timeout); " REMEDY,
                         (double)limits->timeout_ns / NS_PER_SEC);
    return NULL;
}

struct pyro_error *meter_set(struct meter *meter, enum meter_part part, size_t bytes)
{
    meter->bytes[part] = bytes;
    size_t held = 0, limit = meter->limits->memory_bytes;
    for (size_t i = 0; i < METER_PART_COUNT; i++)
        held += meter->bytes[i];
    if (limit && held > limit)
        return error_new(
            PYRO_ERROR_LIMIT,
            "the query needs more memory than the limit of %g MiB (--max-query-mib); " REMEDY,
            (double)limit / (1 << 20));
    return limits_check_time(meter->limits);
}

struct pyro_error *query_check_answer_size(const struct query *query, size_t bytes)
{
    return meter_set(&(struct meter){&query->limits}, METER_ANSWER, ANSWER_COPIES * bytes);
}

size_t answer_bytes_of(const struct intern *table)
{
    return ANSWER_COPIES * table->key_bytes + 64 * (size_t)intern_count(table);
}
