#include "server/request_counts.h"

#include <inttypes.h>

#include "base/clock.h"
#include "server/prometheus.h"

static const int statuses[] = {200, 304, 308, 400, 401, 403, 404, 405, 408, 409, 413,
                               415, 422, 429, 431, 499, 500, 501, 503, 504, 0};
static const int64_t bounds_ms[] = {1, 5, 25, 100, 500, 2500, 10000};

struct route_counts {
    const struct route *route;
    _Atomic uint64_t by_status[ARRAY_LEN(statuses)];
    _Atomic uint64_t by_duration[ARRAY_LEN(bounds_ms) + 1];
    _Atomic uint64_t total_ns;
};

struct request_counts {
    size_t len;
    struct route_counts rows[]; // the last has no route
};

struct pyro_error *request_counts_create(struct request_counts **out)
{
    size_t len = 1;
    for (struct route_walk walk = {0}; route_next(&walk);)
        len++;
    struct request_counts *counts = calloc(1, sizeof *counts + len * sizeof counts->rows[0]);
    if (!counts)
        return error_no_memory();
    for (struct route_walk walk = {0}; counts->len < len; counts->len++)
        counts->rows[counts->len].route = route_next(&walk);
    *out = counts;
    return NULL;
}

void request_counts_destroy(struct request_counts *counts)
{
    free(counts);
}

void request_counts_add(struct request_counts *counts, const struct route *route, int status,
                        int64_t duration_ns)
{
    struct route_counts *row = counts->rows;
    while (row->route && row->route != route)
        row++;
    size_t column = 0, bucket = 0;
    while (statuses[column] && statuses[column] != status)
        column++;
    while (bucket < ARRAY_LEN(bounds_ms) && duration_ns > bounds_ms[bucket] * NS_PER_MS)
        bucket++;
    row->by_status[column]++;
    row->by_duration[bucket]++;
    row->total_ns += (uint64_t)duration_ns;
}

static void start_sample(const char *name, const struct route *route, struct buf *out)
{
    buf_printf(out, "pyrometer_%s{method=\"%s\",route=\"%s\"", name,
               route ? route->method : "other", route ? route->path : "other");
}

static void write_statuses(const struct route_counts *row, struct buf *out)
{
    for (size_t i = 0; i < ARRAY_LEN(statuses); i++) {
        uint64_t count = row->by_status[i];
        if (!count)
            continue;
        start_sample("requests_total", row->route, out);
        if (statuses[i])
            buf_printf(out, ",status=\"%d\"} %" PRIu64 "\n", statuses[i], count);
        else
            buf_printf(out, ",status=\"other\"} %" PRIu64 "\n", count);
    }
}

static void write_durations(const struct route_counts *row, struct buf *out)
{
    uint64_t up_to[ARRAY_LEN(row->by_duration)], count = 0;
    for (size_t i = 0; i < ARRAY_LEN(up_to); i++)
        up_to[i] = count += row->by_duration[i];
    if (!count)
        return;
    for (size_t i = 0; i < ARRAY_LEN(up_to); i++) {
        start_sample("request_duration_seconds_bucket", row->route, out);
        if (i < ARRAY_LEN(bounds_ms))
            buf_printf(out, ",le=\"%g\"} %" PRIu64 "\n", (double)bounds_ms[i] / 1000, up_to[i]);
        else
            buf_printf(out, ",le=\"+Inf\"} %" PRIu64 "\n", count);
    }
    start_sample("request_duration_seconds_sum", row->route, out);
    buf_printf(out, "} %.6f\n", (double)row->total_ns / NS_PER_SEC);
    start_sample("request_duration_seconds_count", row->route, out);
    buf_printf(out, "} %" PRIu64 "\n", count);
}

void request_counts_write(const struct request_counts *counts, struct buf *out)
{
    prometheus_family(out, "pyrometer_requests_total", "counter",
                      "Requests answered. A gRPC call counts under the status that Connect gives.");
    for (size_t i = 0; i < counts->len; i++)
        write_statuses(&counts->rows[i], out);
    prometheus_family(out, "pyrometer_request_duration_seconds", "histogram",
                      "Time from a worker taking a request to its answer.");
    for (size_t i = 0; i < counts->len; i++)
        write_durations(&counts->rows[i], out);
}
