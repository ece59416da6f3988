// What `pyrometer server` is told by its flags, its variables and its file.
#pragma once

#include "cli/source_flags.h"
#include "net/listener.h"
#include "scrape/scraper.h"
#include "server/auth.h"
#include "server/base_path.h"
#include "store/store.h"

/** Its strings live in the `arguments` that were read with it. */
struct server_settings {
    const char *address, *storage_path;
    const char *base_url; // as given
    struct base_url base;
    string_list hosts;
    struct source_flags source;
    struct tls_files tls;
    struct auth auth;
    struct scrape_config *scrape; // or NULL

    struct cluster_options cluster;
    int64_t cache_mib;
    const char *roles; // as given
    bool writes, reads, compacts;

    int64_t max_body_mib, max_decoded_mib, max_connections;
    int64_t idle_timeout_ns, transfer_timeout_ns;
    int64_t max_labels, max_stack_depth, max_series;
    int64_t retention_ns, raw_retention_ns, max_disk_mib, store_memory_mib;
    const char *min_free_text;
    double min_free_percent;
    int64_t query_timeout_ns, max_query_mib, max_nodes;
};

/** Both results must be zeroed, and are to be released even after an error. */
struct pyro_error *server_settings_read(char **argv, struct arguments *arguments,
                                        struct server_settings *out);
void server_settings_deinit(struct server_settings *settings);

/** Gives the folder for when --storage-path is not given. */
struct pyro_error *default_storage_path(struct arena *arena, const char **out);
