#include "discover/kubernetes/watch.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/hash.h"
#include "net/url.h"

enum {
    PAGE_OBJECTS = 250, // each page holds up the loop while it is parsed
    LIST_SECONDS = 70,
    WATCH_SECONDS = 300,
    SHORTEST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 30000,
    MAX_REPLY_BYTES = 256 << 20
};

static void send_request(uv_timer_t *timer);

static void report(struct kube_watch *watch, struct pyro_error *error)
{
    char what[512];
    snprintf(what, sizeof what, "%s in %s at %s", kube_roles[watch->mirror.role].resource,
             watch->namespace ?: "the cluster", watch->cluster->api_server);
    watch->report(watch->mirror.context, what, &watch->is_failing, error);
}

static void succeed(struct kube_watch *watch)
{
    watch->pause_ms = 0;
    if (watch->is_failing)
        report(watch, NULL);
}

static void retry(struct kube_watch *watch, struct pyro_error *error)
{
    report(watch, error);
    watch->pause_ms = MIN(MAX(2 * watch->pause_ms, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
    uint64_t jitter_ms = hash_u64(uv_hrtime()) % (watch->pause_ms / 4);
    uv_timer_start(&watch->timer, send_request, watch->pause_ms + jitter_ms, 0);
}

// The server's own words tell which right is missing, or what is wrong with a selector.
static struct pyro_error *explain(struct pyro_error *error, struct buf *body)
{
    json_auto_t *status = json_loads(buf_str(body), 0, NULL);
    const char *message = json_text_at(status, "message");
    return *message ? error_advise(error, "%.300s", message) : error;
}

static void on_page(struct fetch *fetch, struct pyro_error *error)
{
    struct kube_watch *watch = CONTAINER_OF(fetch, struct kube_watch, fetch);
    error = error ? explain(error, &fetch->body)
                  : kube_mirror_take_page(&watch->mirror, fetch->body.data, fetch->body.len);
    if (error) {
        kube_mirror_restart(&watch->mirror);
        retry(watch, error);
        return;
    }
    // Later lists do not end a run of failures, or a watch that always fails would never slow down.
    if (!watch->has_listed && watch->mirror.version.len) {
        watch->has_listed = true;
        succeed(watch);
    }
    uv_timer_start(&watch->timer, send_request, 0, 0);
}

static void on_watch_end(struct fetch *fetch, struct pyro_error *error)
{
    struct kube_watch *watch = CONTAINER_OF(fetch, struct kube_watch, fetch);
    if (fetch->status == 410 || (error && pyro_error_code(error) == PYRO_ERROR_LIMIT))
        kube_mirror_restart(&watch->mirror);
    if (error) {
        retry(watch, explain(error, &fetch->body));
        return;
    }
    succeed(watch);
    uv_timer_start(&watch->timer, send_request, SHORTEST_PAUSE_MS, 0);
}

static void on_events(struct fetch *fetch)
{
    struct kube_watch *watch = CONTAINER_OF(fetch, struct kube_watch, fetch);
    struct pyro_error *error = kube_mirror_take_events(&watch->mirror, &fetch->body);
    if (watch->mirror.version.len) {
        succeed(watch);
        return;
    }
    fetch_cancel(fetch);
    on_watch_end(fetch, error);
}

static void add_param(struct buf *url, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buf_printf(url, "&%s=", name);
    url_escape(url, value, "");
}

static void write_url(struct kube_watch *watch, struct buf *url)
{
    struct kube_mirror *mirror = &watch->mirror;
    const struct kube_role_info *role = &kube_roles[mirror->role];
    buf_printf(url, "%s%s", watch->cluster->api_server, role->api);
    if (watch->namespace)
        buf_printf(url, "/namespaces/%s", watch->namespace);
    if (mirror->version.len) {
        buf_printf(url, "/%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%d", role->resource,
                   WATCH_SECONDS);
        add_param(url, "resourceVersion", buf_str(&mirror->version));
    } else {
        buf_printf(url, "/%s?limit=%d", role->resource, PAGE_OBJECTS);
        add_param(url, "continue", buf_str(&mirror->next_page));
    }
    add_param(url, "labelSelector", watch->cluster->selectors[mirror->role].label);
    add_param(url, "fieldSelector", watch->cluster->selectors[mirror->role].field);
}

static void send_request(uv_timer_t *timer)
{
    struct kube_watch *watch = CONTAINER_OF(timer, struct kube_watch, timer);
    AUTO(buf_deinit) struct buf url = {0};
    write_url(watch, &url);
    bool is_watch = watch->mirror.version.len;
    const struct fetch_request request = {
        .url = buf_str(&url),
        .http = &watch->cluster->http,
        .timeout_ns = (LIST_SECONDS + (is_watch ? WATCH_SECONDS : 0)) * NS_PER_SEC,
        .body_limit = MAX_REPLY_BYTES,
        .on_done = is_watch ? on_watch_end : on_page,
        .on_data = is_watch ? on_events : NULL};
    watch->mirror.scanned = 0;
    struct pyro_error *error =
        buf_error(&url) ?: fetch_start(watch->fetcher, &watch->fetch, &request);
    if (error)
        retry(watch, error);
}

void kube_watch_start(struct kube_watch *watch)
{
    uv_timer_init(watch->fetcher->loop, &watch->timer);
    uv_timer_start(&watch->timer, send_request, 0, 0);
}

void kube_watch_stop(struct kube_watch *watch)
{
    fetch_cancel(&watch->fetch);
    kube_mirror_deinit(&watch->mirror);
}
