#include "server/server.h"

#include <string.h>

#include "server/browser.h"
#include "server/querier.h"

#define MAX_QUERY_BYTES (1 << 20)

static void answer_ready(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    (void)server, (void)request;
    http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
    buf_puts(&response->body, "ready\n");
}

static const struct route *find_route(const char *path)
{
    static const struct route own_routes[] = {{"GET", "/ready", HTTP_LANE_QUICK, answer_ready},
                                              {0}};
    static const struct route *const tables[] = {
        ingest_routes, push_routes,   otlp_routes,    symbol_routes, list_routes, select_routes,
        render_routes, legacy_routes, grafana_routes, target_routes, page_routes, own_routes};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++)
        for (const struct route *route = tables[i]; route->path; route++)
            if (!strcmp(route->path, path))
                return route;
    return NULL;
}

static enum http_lane lane_of(const struct http_request *request)
{
    const struct route *route = find_route(request->path);
    return route ? route->lane : HTTP_LANE_QUICK;
}

static void follow_route(struct server *server, const struct route *route,
                         struct http_request *request, struct http_response *response)
{
    bool is_write = route->lane == HTTP_LANE_WRITE;
    const char *method = strcmp(request->method, "HEAD") ? request->method : "GET";
    if (strcmp(method, route->method) != 0) {
        http_fail(response, 405, "%s takes %s, not %s", route->path, route->method,
                  request->method);
        http_add_header(response, "Allow", strcmp(route->method, "GET") ? "POST" : "GET, HEAD");
    } else if (is_write && browser_is_cross_origin(request)) {
        http_fail(response, 403, "a web page on another origin may not upload profiles");
    } else if (route->handle) {
        route->handle(server, request, response);
    } else {
        rpc_serve(&route->rpc, server, is_write ? server->max_decoded_bytes : MAX_QUERY_BYTES,
                  request, response);
    }
}

static void log_exchange(const struct log *log, const struct http_request *request,
                         const struct http_response *response)
{
    bool is_our_fault = response->status >= 500 && response->status != 501;
    int shown = response->status >= 400 && !response->body.failed ? (int)response->body.len - 1 : 0;
    log_at(log, is_our_fault ? LOG_LEVEL_ERROR : LOG_LEVEL_DEBUG, "%s %s: %d %.*s", request->method,
           request->path, response->status, shown, shown ? (char *)response->body.data : "");
}

static void handle(void *context, struct http_request *request, struct http_response *response)
{
    struct server *server = context;
    const struct route *route = find_route(request->path);
    request->tenant = DEFAULT_TENANT;
    if (server->hosts.len && browser_has_foreign_host(request, server->hosts))
        http_fail(response, 403,
                  "this server does not go by that name; use localhost, or start it with "
                  "--allowed-host");
    else if (route)
        follow_route(server, route, request, response);
    else if (!strncmp(request->path, QUERIER_PREFIX, strlen(QUERIER_PREFIX)))
        http_fail(response, 501, "%s is not implemented", request->path);
    else
        http_fail(response, 404, "there is nothing at %s", request->path);
    log_exchange(server->log, request, response);
}

struct http_service server_service(struct server *server)
{
    return (struct http_service){.lane_of = lane_of, .handle = handle, .context = server};
}
