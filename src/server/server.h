// Pyrometer's HTTP API and page, over a store. docs/http-api.md lists the routes.
#pragma once

#include "base/log.h"
#include "net/service.h"

/** Where uploads go that name no tenant. */
#define DEFAULT_TENANT "anonymous"

struct scraper;
struct store;

/** A port after a name is ignored. */
struct host_names {
    char *const *items;
    size_t len;
};

struct server {
    struct store *store;
    const struct log *log;
    size_t max_decoded_bytes; // of one upload, once decompressed
    struct host_names hosts;  // for browsers, besides localhost and addresses; none allows any
    struct scraper *scraper;  // NULL with nothing to scrape

    // Of one query.
    int64_t query_timeout_ns;
    size_t query_memory_bytes;
    int64_t default_max_nodes;
};

/** `server` must outlive the listener that gets the result. */
struct http_service server_service(struct server *server);
