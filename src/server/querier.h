// What the routes that ask the store have in common.
#pragma once

#include "query/query.h"
#include "server/route.h"
#include "types/v1/types.pb-c.h"

#define QUERIER_PREFIX "/querier.v1.QuerierService/"
#define QUERIER_ROUTE(method, request_type, run)                                                   \
    RPC_ROUTE(QUERIER_PREFIX method, HTTP_LANE_READ, request_type, run)
#define OUR_ROUTE(method, request_type, run)                                                       \
    RPC_ROUTE("/pyrometer.v1.ProfileService/" method, HTTP_LANE_READ, request_type, run)

/** Returns a query with the request's tenant and the server's limits, whose time starts now. */
struct query query_for(const struct server *server, const struct http_request *request);

/** Appends the merge as a Graphviz call graph, or nothing without data. 0 nodes means 100. */
struct pyro_error *merge_to_dot(struct store *store, const struct query *query, int64_t max_nodes,
                                struct buf *out);

/** Returns an error unless the end is set, and not before the start, which may be 0. */
struct pyro_error *check_range(int64_t start_ms, int64_t end_ms);

/** Returns the error for a field that would change the answer, but that we cannot honour. */
struct pyro_error *unimplemented(const char *what);

/** Makes a repeated field's LabelPair messages, which point to the labels' strings. */
struct pyro_error *label_pairs_of(struct series_labels labels, struct arena *arena, size_t *count,
                                  Types__V1__LabelPair ***out);
