// Pyrometer's HTTP API and page, over a store. docs/http-api.md lists the routes.
#pragma once

#include "base/log.h"
#include "net/service.h"
#include "query/query.h"
#include "server/auth.h"
#include "server/base_path.h"
#include "server/upload_turns.h"

struct request_counts;
struct scraper;
struct store;

/** A port after a name is ignored. */
struct host_names {
    char *const *items;
    size_t len;
};

/** Where the source of profiled programs is. */
struct source_settings {
    struct string_list folders;
    const char *url_template; // or NULL
};

/** The error names the flag. */
struct pyro_error *source_settings_check(const struct source_settings *source);

struct server {
    struct store *store;     // NULL in a viewer
    const struct buf *files; // that a viewer shows
    size_t file_count;
    struct source_settings source;
    const struct log *log;
    size_t max_decoded_bytes; // of one upload, once decompressed
    struct host_names hosts;  // for browsers, besides localhost and addresses; none allows any
    struct scraper *scraper;  // NULL with nothing to scrape

    bool refuses_writes, refuses_reads; // as its role is another

    struct auth auth;
    struct base_url base;

    // Of one query.
    int64_t query_timeout_ns;
    size_t query_memory_bytes;
    int64_t default_max_nodes;

    struct upload_turns upload_turns; // server_init() sets these up

    // For /metrics. server_init() sets these.
    int64_t start_ns;
    struct request_counts *requests;
    struct http_counters listener;
};

/** Completes a server whose settings are filled in. It must outlive the listener that gets *out. */
struct pyro_error *server_init(struct server *server, struct http_service *out);
void server_deinit(struct server *server);
