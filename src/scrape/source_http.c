// Targets from a URL that answers with the JSON of a target file.
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "scrape/source.h"
#include "scrape/target_groups.h"

#define TIMEOUT_NS (30 * NS_PER_SEC)

struct http_source {
    struct source source;
    const struct http_discovery *config;
    const char *shown_url; // without the query
    uv_timer_t timer;
    struct fetch fetch;
    uint64_t published; // a hash of that reply
    bool is_failing;
};

static struct pyro_error *publish_reply(struct http_source *service, struct buf *body)
{
    uint64_t hash = hash_bytes(buf_str(body), body->len);
    if (hash == service->published)
        return NULL;
    AUTO(target_list_deinit) struct target_list list = {0};
    TRY(target_groups_parse(body->data, body->len, true, &list));
    TRY(source_publish(&service->source, 0, &list));
    service->published = hash;
    return NULL;
}

static void refresh(uv_timer_t *timer);

static void on_fetched(struct fetch *fetch, struct pyro_error *error)
{
    struct http_source *service = CONTAINER_OF(fetch, struct http_source, fetch);
    source_report(&service->source, service->shown_url, &service->is_failing,
                  error ?: publish_reply(service, &fetch->body));
    uv_timer_start(&service->timer, refresh, service->config->refresh_ns / NS_PER_MS, 0);
}

static void refresh(uv_timer_t *timer)
{
    struct http_source *service = CONTAINER_OF(timer, struct http_source, timer);
    const struct fetch_request request = {.url = service->config->url,
                                          .http = &service->config->http,
                                          .timeout_ns = TIMEOUT_NS,
                                          .body_limit = MAX_TARGET_LIST_BYTES,
                                          .on_done = on_fetched};
    struct pyro_error *error =
        fetch_start(&service->source.context->fetcher, &service->fetch, &request);
    if (error)
        on_fetched(&service->fetch, error);
}

static void stop(struct source *source)
{
    fetch_cancel(&CONTAINER_OF(source, struct http_source, source)->fetch);
}

struct pyro_error *http_source_start(struct source_list *sources, const struct scrape_job *job,
                                     const struct http_discovery *config)
{
    struct http_source *service = source_create(sources, job, sizeof *service, stop);
    const char *shown_url = arena_copy(&sources->arena, config->url, strcspn(config->url, "?"));
    if (!service || !shown_url)
        return error_no_memory();
    service->config = config;
    service->shown_url = shown_url;
    uv_timer_init(&sources->context->loop, &service->timer);
    uv_timer_start(&service->timer, refresh, 0, 0);
    return NULL;
}
