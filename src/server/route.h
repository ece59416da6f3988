// What the files that implement routes give to the router.
#pragma once

#include "net/rpc.h"
#include "server/server.h"

struct route {
    const char *method; // GET also answers HEAD
    const char *path;   // several routes may share one, with different methods
    enum http_lane lane;

    // One of these. An RPC's context is the server.
    void (*handle)(struct server *server, struct http_request *request,
                   struct http_response *response);
    struct rpc_method rpc;

    // What a caller needs, if that is not what the lane says: nothing in the quick lane, and
    // writing or reading in the others.
    enum right right;
    bool needs_no_store; // so "pyrometer view" has it too
    bool lists_frames;   // so it may be longer than other queries
};

#define RPC_ROUTE(path, lane, request_type, run)                                                   \
    {                                                                                              \
        "POST", path, lane, NULL,                                                                  \
        {                                                                                          \
            &request_type##__descriptor, run                                                       \
        }                                                                                          \
    }

// Each ends with a zeroed route.
extern const struct route ingest_routes[], push_routes[], otlp_routes[], symbol_routes[],
    list_routes[], select_routes[], explore_routes[], source_routes[], change_routes[],
    file_routes[], render_routes[], legacy_routes[], grafana_routes[], target_routes[],
    admin_routes[], page_routes[], status_routes[], metrics_routes[];

/** Starts zeroed. */
struct route_walk {
    size_t table, row;
};

/** Returns every route in turn, and then NULL. */
const struct route *route_next(struct route_walk *walk);

/** A NULL method matches any. */
const struct route *route_find(const char *method, const char *path);

/** Returns the methods that a path takes, as for an Allow header. NULL when out of memory. */
const char *route_methods(const char *path, struct arena *arena);
