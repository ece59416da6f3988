#include <malloc.h>
#include <string.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/server_settings.h"
#include "cli/stop_signals.h"
#include "server/server.h"
#include "store/store.h"

#define MIB (INT64_C(1) << 20)
#define BODIES_IN_PROGRESS 8   // of the largest size; there is room for more that are smaller
#define SPARE_DESCRIPTORS 128  // for the store, whatever the clients take
#define NODE_WRITE_THREADS 256 // as uploads wait far longer for a bucket than for a disk

// Raises the limit on open files as far as we may, and returns how many connections fit in it.
static size_t make_room_for_connections(const struct server_settings *settings,
                                        const struct log *log)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = {files.rlim_max, files.rlim_max};
    if (!setrlimit(RLIMIT_NOFILE, &raised))
        files = raised;
    size_t ours = settings->scrape ? files.rlim_cur / 2 : files.rlim_cur; // scrapes take the rest
    size_t fitting = ours - MIN(SPARE_DESCRIPTORS, ours / 2),
           wanted = (size_t)settings->max_connections;
    if (fitting < wanted)
        log_warn(log, "only %zu connections fit the limit on open files; raise \"ulimit -Hn\"",
                 fitting);
    return MIN(fitting, wanted);
}

static struct http_limits limits_of(const struct server_settings *settings, const struct log *log)
{
    return (struct http_limits){
        .max_body_bytes = (size_t)(settings->max_body_mib * MIB),
        .max_buffered_bytes = (size_t)(settings->max_body_mib * MIB * BODIES_IN_PROGRESS),
        .max_connections = make_room_for_connections(settings, log),
        .write_threads = settings->cluster.postgres_url ? NODE_WRITE_THREADS : 0,
        .idle_timeout_ns = settings->idle_timeout_ns,
        .transfer_timeout_ns = settings->transfer_timeout_ns};
}

// What is not 0 stays so.
static int64_t ms_of(int64_t ns)
{
    return ns ? MAX(ns / NS_PER_MS, 1) : 0;
}

static struct pyro_error *open_store(const struct server_settings *settings, const struct log *log,
                                     struct store **out)
{
    struct store_options options = {.path = settings->storage_path,
                                    .log = log,
                                    .memory_bytes = (size_t)(settings->store_memory_mib * MIB),
                                    .retention_ms = ms_of(settings->retention_ns),
                                    .raw_retention_ms = ms_of(settings->raw_retention_ns),
                                    .max_disk_bytes = (uint64_t)(settings->max_disk_mib * MIB),
                                    .min_free_percent = settings->min_free_percent,
                                    .max_labels = (size_t)settings->max_labels,
                                    .max_stack_depth = (size_t)settings->max_stack_depth,
                                    .max_series = (size_t)settings->max_series};
    if (!settings->cluster.postgres_url)
        return error_wrap(store_open(&options, out), "--storage-path");
    AUTO_FREE const char **duties = scrape_config_duties(settings->scrape);
    options.cluster = settings->cluster;
    options.cluster.cache_bytes = (uint64_t)(settings->cache_mib * MIB);
    options.cluster.does_no_upkeep = !settings->compacts;
    options.cluster.duties = duties;
    return duties ? store_open(&options, out) : error_no_memory();
}

// On a network we cannot know all our names, unless we are told.
static struct pyro_error *add_own_names(struct server_settings *settings, const struct port *port)
{
    if (!port->is_loopback && !settings->hosts.len)
        return NULL;
    bool added = vec_push(&settings->hosts, (char *)settings->address) &&
                 (!settings->base.host || vec_push(&settings->hosts, (char *)settings->base.host));
    return added ? NULL : error_no_memory();
}

static void announce(const struct server_settings *settings, const struct port *port,
                     const struct store *store, const struct log *log)
{
    if (!port->is_loopback && !settings->auth.credentials.len)
        log_warn(log, "anyone who can reach this port can read and upload profiles; list "
                      "\"credentials\" in a --config file, or listen on localhost");
    log_info(log, "listening on %s%s%s with data in %s", settings->tls.key ? "https" : "http",
             strstr(port->url, "://"), settings->base.path, store_name(store));
}

// Left alone, glibc gives each of our many threads a heap of its own, and hands an upload's memory
// back to the kernel only to fault it in for the next.
static void tune_allocator(void)
{
    mallopt(M_ARENA_MAX, (int)sysconf(_SC_NPROCESSORS_ONLN) + 1);
    mallopt(M_MMAP_THRESHOLD, MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * MIB);
}

static struct pyro_error *serve(struct server_settings *settings, const struct log *log)
{
    sigset_t stop_signals = block_stop_signals();
    tune_allocator();

    AUTO(port_close) struct port port = {0};
    TRY(error_wrap(port_open(settings->address, &port), "--api-bind-addr"));
    TRY(add_own_names(settings, &port));
    struct http_limits limits = limits_of(settings, log);
    size_t max_decoded_bytes = (size_t)(settings->max_decoded_mib * MIB);

    // Each of these stops before those above it.
    AUTO(store_release) struct store *store = NULL;
    TRY(open_store(settings, log, &store));
    AUTO(scraper_release) struct scraper *scraper = NULL;
    TRY(scraper_start(&(struct scraper_options){.config = settings->scrape,
                                                .store = store,
                                                .log = log,
                                                .default_tenant = DEFAULT_TENANT,
                                                .max_decoded_bytes = max_decoded_bytes},
                      &scraper));
    AUTO(server_deinit)
    struct server server = {.store = store,
                            .source = source_flags_settings(&settings->source),
                            .log = log,
                            .max_decoded_bytes = max_decoded_bytes,
                            .hosts = {settings->hosts.items, settings->hosts.len},
                            .scraper = scraper,
                            .refuses_writes = !settings->writes,
                            .refuses_reads = !settings->reads,
                            .auth = settings->auth,
                            .base = settings->base,
                            .query_timeout_ns = settings->query_timeout_ns,
                            .query_memory_bytes = (size_t)(settings->max_query_mib * MIB),
                            .default_max_nodes = settings->max_nodes};
    struct http_service service;
    TRY(server_init(&server, &service));
    AUTO(listener_release) struct listener *listener = NULL;
    TRY(listener_start(&port, &limits, settings->tls, &service, &listener));

    announce(settings, &port, store, log);
    sigwait(&stop_signals, &(int){0});
    return NULL;
}

static struct pyro_error *run_server(char **argv, int *status)
{
    (void)status;
    AUTO(arguments_deinit) struct arguments arguments = {0};
    AUTO(server_settings_deinit) struct server_settings settings = {0};
    TRY(server_settings_read(argv, &arguments, &settings));
    return arguments.helped ? NULL : serve(&settings, &arguments.log);
}
COMMAND(run_server, "server", "Store profiles and show them in a browser");
