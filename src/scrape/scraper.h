// Pull mode: finds targets, fetches their /debug/pprof profiles, and stores them.
// docs/scraping.md describes the configuration.
#pragma once

#include "base/buf.h"
#include "base/log.h"

struct scrape_config;
struct scraper;
struct store;
struct yaml_node;

/**
 * Checks the list under `scrape-configs`, and starts nothing. Errors name the line; keys that have
 * no effect are warnings in `log`. Relative paths start at `folder`, that of the file. The tree is
 * not used after the call. With a NULL node or no jobs, *out is NULL.
 */
struct pyro_error *scrape_config_read(const struct yaml_node *jobs, const char *folder,
                                      const struct log *log, struct scrape_config **out);

/** Accepts NULL. */
void scrape_config_destroy(struct scrape_config *config);
DEFINE_RELEASE(scrape_config_release, struct scrape_config, scrape_config_destroy)

/** Returns the duty of each job, with a NULL after them; or NULL. Free the list. Accepts NULL. */
const char **scrape_config_duties(const struct scrape_config *config);

/** What these point to must outlive the scraper. */
struct scraper_options {
    struct scrape_config *config; // for one scraper at a time
    struct store *store;
    const struct log *log;
    const char *default_tenant; // of jobs that name none
    size_t max_decoded_bytes;   // of one profile
};

/** Starts the scraper's threads. With a NULL config, *out is NULL. */
struct pyro_error *scraper_start(const struct scraper_options *options, struct scraper **out);

/** Drops the scrapes under way, and frees the scraper. Call it before store_close(). Takes NULL. */
void scraper_stop(struct scraper *scraper);
DEFINE_RELEASE(scraper_release, struct scraper, scraper_stop)

struct scraper_counters {
    // Now. A target is one profile of one address.
    uint64_t targets_up, targets_down, targets_unknown;
    // Since the start.
    uint64_t scrapes, failed_scrapes, received_bytes, discovery_failures;
};

/** NULL gives zeros. Threads: any. */
struct scraper_counters scraper_counters(struct scraper *scraper);

/** Appends a tenant's targets and their health, as a JSON array. NULL has none. Threads: any. */
struct pyro_error *scraper_write_targets(struct scraper *scraper, const char *tenant,
                                         struct buf *out);
