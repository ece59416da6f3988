// What the files that implement routes give to the router.
#pragma once

#include "net/rpc.h"
#include "server/server.h"

/** What a caller's credentials must allow. */
enum access {
    ACCESS_OF_LANE, // anyone in the quick lane, else writing or reading as the lane says
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_ADMIN,
};

struct route {
    const char *method; // GET also answers HEAD
    const char *path;   // several routes may share one, with different methods
    enum http_lane lane;

    // One of these. An RPC's context is the server.
    void (*handle)(struct server *server, struct http_request *request,
                   struct http_response *response);
    struct rpc_method rpc;

    enum access access;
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
    list_routes[], select_routes[], render_routes[], legacy_routes[], grafana_routes[],
    target_routes[], page_routes[], status_routes[], metrics_routes[];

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
