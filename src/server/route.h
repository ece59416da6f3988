// What the files that implement routes give to the router.
#pragma once

#include "net/rpc.h"
#include "server/server.h"

/** Until requests can name a tenant, everything belongs to this one. */
#define DEFAULT_TENANT "anonymous"

struct route {
    const char *method; // GET also answers HEAD
    const char *path;
    enum http_lane lane;

    // One of these. An RPC's context is the server.
    void (*handle)(struct server *server, struct http_request *request,
                   struct http_response *response);
    struct rpc_method rpc;
};

#define RPC_ROUTE(path, lane, request_type, run)                                                   \
    {                                                                                              \
        "POST", path, lane, NULL,                                                                  \
        {                                                                                          \
            &request_type##__descriptor, run                                                       \
        }                                                                                          \
    }

// Each ends with a zeroed route.
extern const struct route ingest_routes[], push_routes[], list_routes[], select_routes[],
    render_routes[], page_routes[];
