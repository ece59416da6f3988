// /metrics, for Prometheus. No figure names a tenant or a service.
#include <dirent.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/file.h"
#include "scrape/scraper.h"
#include "server/prometheus.h"
#include "server/request_counts.h"
#include "store/stats.h"

static void write_listener(const struct http_counters *now, struct buf *out)
{
    static const char *const lanes[] = {
        [HTTP_LANE_QUICK] = "quick", [HTTP_LANE_WRITE] = "write", [HTTP_LANE_READ] = "read"};
    prometheus_gauge(out, "pyrometer_connections", (double)now->connections, "Open connections.");
    prometheus_gauge(out, "pyrometer_buffered_bytes", (double)now->buffered_bytes,
                     "Memory for the requests in progress.");
    prometheus_family(out, "pyrometer_waiting_requests", "gauge", "Requests that await a worker.");
    for (size_t i = 0; i < ARRAY_LEN(lanes); i++)
        buf_printf(out, "pyrometer_waiting_requests{lane=\"%s\"} %zu\n", lanes[i],
                   (size_t)now->waiting[i]);
}

static void write_store(struct store_stats now, struct buf *out)
{
    prometheus_family(out, "pyrometer_profiles_total", "counter",
                      "Uploaded profiles, by what happened to them. One may count under several.");
    for (enum store_event event = 0; event < STORE_EVENT_COUNT; event++)
        buf_printf(out, "pyrometer_profiles_total{event=\"%s\"} %" PRIu64 "\n",
                   store_event_name(event), now.events[event]);
    prometheus_counter(out, "pyrometer_profile_bytes_total", (double)now.received_bytes,
                       "Size of the accepted profiles.");
    prometheus_counter(out, "pyrometer_samples_total", (double)now.samples,
                       "Samples in the accepted profiles.");
    prometheus_gauge(out, "pyrometer_active_series", (double)now.active_series,
                     "Series with recent uploads, of all tenants.");
    prometheus_gauge(out, "pyrometer_queued_bytes", (double)now.queued_bytes,
                     "Uploads that wait for the disk.");
    prometheus_gauge(out, "pyrometer_dictionary_bytes", (double)now.dictionary_bytes,
                     "Dictionaries of stacks that take uploads.");
    prometheus_gauge(out, "pyrometer_cache_bytes", (double)now.cache_bytes,
                     "What queries have read lately.");
    prometheus_gauge(out, "pyrometer_disk_bytes", (double)now.disk_bytes, "Size of the store.");
    prometheus_gauge(out, "pyrometer_blocks", (double)now.blocks, "Blocks in the store.");
    prometheus_gauge(out, "pyrometer_uncompacted_epochs", (double)now.waiting_epochs,
                     "Epochs whose profiles are not in blocks yet.");
    prometheus_counter(out, "pyrometer_blocks_written_total", (double)now.blocks_written,
                       "Blocks that compaction has made.");
    prometheus_counter(out, "pyrometer_compaction_failures_total", (double)now.upkeep_failures,
                       "Rounds of compaction and retention that failed.");
    prometheus_gauge(out, "pyrometer_damaged_files", (double)now.damaged_files,
                     "Files that have been found damaged since the start.");
}

static void write_node(const struct store_stats *now, struct buf *out)
{
    static const char *const operations[] = {
        [S3_GET] = "get", [S3_PUT] = "put", [S3_DELETE] = "delete", [S3_LIST] = "list"};
    prometheus_family(out, "pyrometer_s3_requests_total", "counter",
                      "Requests sent to the bucket.");
    for (size_t i = 0; i < ARRAY_LEN(operations); i++)
        buf_printf(out, "pyrometer_s3_requests_total{operation=\"%s\"} %" PRIu64 "\n",
                   operations[i], now->s3_requests[i]);
    prometheus_counter(out, "pyrometer_postgres_statements_total", (double)now->postgres_statements,
                       "Statements sent to the database.");
}

static void write_scraper(struct scraper_counters now, struct buf *out)
{
    prometheus_family(out, "pyrometer_scrape_targets", "gauge", "Targets, by health.");
    buf_printf(out,
               "pyrometer_scrape_targets{health=\"up\"} %" PRIu64 "\n"
               "pyrometer_scrape_targets{health=\"down\"} %" PRIu64 "\n"
               "pyrometer_scrape_targets{health=\"unknown\"} %" PRIu64 "\n",
               now.targets_up, now.targets_down, now.targets_unknown);
    prometheus_counter(out, "pyrometer_scrapes_total", (double)now.scrapes, "Scrapes tried.");
    prometheus_counter(out, "pyrometer_scrape_failures_total", (double)now.failed_scrapes,
                       "Scrapes that failed.");
    prometheus_counter(out, "pyrometer_scrape_bytes_total", (double)now.received_bytes,
                       "Bytes received from targets.");
    prometheus_counter(out, "pyrometer_discovery_failures_total", (double)now.discovery_failures,
                       "Failed attempts to list targets.");
}

static void write_memory(struct buf *out)
{
    AUTO(buf_deinit) struct buf statm = {0};
    AUTO(error_release) struct pyro_error *error = file_read("/proc/self/statm", 4096, &statm);
    if (error)
        return;
    char *rest;
    double page = getpagesize(), all = strtod(buf_str(&statm), &rest);
    prometheus_gauge(out, "process_virtual_memory_bytes", all * page, "Mapped memory.");
    prometheus_gauge(out, "process_resident_memory_bytes", strtod(rest, NULL) * page,
                     "Resident memory.");
}

static void write_descriptors(struct buf *out)
{
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files))
        prometheus_gauge(out, "process_max_fds", (double)files.rlim_cur, "Limit on open files.");
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return;
    int count = -1; // the folder's own
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += *entry->d_name != '.';
    closedir(folder);
    prometheus_gauge(out, "process_open_fds", count, "Open files.");
}

// These have the names that every Prometheus client library gives them.
static void write_process(int64_t start_ns, struct buf *out)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    prometheus_counter(out, "process_cpu_seconds_total",
                       (double)cpu.tv_sec + (double)cpu.tv_nsec / NS_PER_SEC, "CPU time.");
    prometheus_gauge(out, "process_start_time_seconds", (double)start_ns / NS_PER_SEC,
                     "Start, since the Unix epoch.");
    write_memory(out);
    write_descriptors(out);
}

static void answer_metrics(struct server *server, struct http_request *request,
                           struct http_response *response)
{
    (void)request;
    struct buf *out = &response->body;
    http_add_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    prometheus_family(out, "pyrometer_build_info", "gauge", "Always 1.");
    buf_printf(out, "pyrometer_build_info{version=\"%s\"} 1\n", pyro_version());
    request_counts_write(server->requests, out);
    write_listener(&server->listener, out);
    struct store_stats stats = store_stats(server->store);
    write_store(stats, out);
    if (stats.is_node)
        write_node(&stats, out);
    write_scraper(scraper_counters(server->scraper), out);
    write_process(server->start_ns, out);
}

// In the quick lane, so that it answers when it is most wanted: while queries pile up.
const struct route metrics_routes[] = {
    {"GET", "/metrics", HTTP_LANE_QUICK, answer_metrics, .right = RIGHT_READ},
    {0},
};
