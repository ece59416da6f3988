// How many requests each route has answered, and how fast. Threads: any.
#pragma once

#include "server/route.h"

struct request_counts;

struct pyro_error *request_counts_create(struct request_counts **out);
void request_counts_destroy(struct request_counts *counts);

/** A NULL route stands for every path that is not ours, so that clients cannot add series. */
void request_counts_add(struct request_counts *counts, const struct route *route, int status,
                        int64_t duration_ns);

/** Appends them in Prometheus's text format. */
void request_counts_write(const struct request_counts *counts, struct buf *out);
