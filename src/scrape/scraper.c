#include "scrape/scraper.h"

#include "format/yaml.h"

struct pyro_error *scrape_config_read(const struct yaml_node *jobs, const char *folder,
                                      const struct log *log, struct scrape_config **out)
{
    (void)folder, (void)log;
    *out = NULL;
    return jobs && jobs->len ? yaml_fault(jobs, "this build cannot scrape") : NULL;
}

void scrape_config_destroy(struct scrape_config *config)
{
    (void)config;
}

struct pyro_error *scraper_start(const struct scraper_options *options, struct scraper **out)
{
    (void)options;
    *out = NULL;
    return NULL;
}

void scraper_stop(struct scraper *scraper)
{
    (void)scraper;
}

struct scraper_counters scraper_counters(struct scraper *scraper)
{
    (void)scraper;
    return (struct scraper_counters){0};
}

struct pyro_error *scraper_write_targets(struct scraper *scraper, const char *tenant,
                                         struct buf *out)
{
    (void)scraper, (void)tenant;
    buf_puts(out, "[]");
    return buf_error(out);
}
