#include "server/server.h"

#include <string.h>

#include "base/clock.h"
#include "server/browser.h"
#include "server/querier.h"
#include "server/request_counts.h"

#define MOST_WARNINGS 8
#define MAX_QUERY_BYTES (1 << 20)
#define MAX_FRAME_LIST_BYTES (16 << 20)

static void account_for(struct server *server, const struct route *route,
                        const struct http_request *request, const struct http_response *response,
                        bool was_handled, int64_t duration_ns)
{
    int status = response->status;
    request_counts_add(server->requests, route, status, duration_ns);
    bool is_our_fault = was_handled && (status == 500 || status == 503); // unlike a stop's 503
    log_at(server->log, is_our_fault ? LOG_LEVEL_ERROR : LOG_LEVEL_DEBUG, "%s %s: %d %s",
           request->method ?: "-", request->path ?: "-", status, response->failure ?: "");
}

static void on_refusal(void *server, const struct http_request *request,
                       const struct http_response *response)
{
    const struct route *route = request->path ? route_find(request->method, request->path) : NULL;
    account_for(server, route, request, response, false, 0);
}

static enum right right_for(const struct route *route)
{
    static const enum right of_lane[] = {[HTTP_LANE_QUICK] = RIGHT_NONE,
                                         [HTTP_LANE_WRITE] = RIGHT_WRITE,
                                         [HTTP_LANE_READ] = RIGHT_READ};
    return route->right ?: of_lane[route->lane];
}

static bool check_caller(struct server *server, const struct route *route,
                         struct http_request *request, struct http_response *response)
{
    if (server->hosts.len && browser_has_foreign_host(request, server->hosts)) {
        http_fail(response, 403,
                  "this server does not go by that name; use localhost, or start it with "
                  "--allowed-host");
        return false;
    }
    enum right needed = right_for(route);
    if (needed == RIGHT_NONE)
        return true;
    if (browser_is_cross_origin(request, server->base.origin)) {
        http_fail(response, 403,
                  "a web page on another origin may not use this server; behind a proxy, give "
                  "--base-url the page's whole URL");
        return false;
    }
    return auth_admit(&server->auth, needed, request, response);
}

// With 503, a client tries again and may reach the right node.
static bool check_role(const struct server *server, const struct route *route,
                       struct http_response *response)
{
    bool is_write = route->lane == HTTP_LANE_WRITE;
    if (route->lane == HTTP_LANE_QUICK || route->right == RIGHT_ADMIN ||
        !(is_write ? server->refuses_writes : server->refuses_reads))
        return true;
    http_fail(response, 503, "this node's --role leaves out %s; send those to another",
              is_write ? "uploads" : "queries");
    return false;
}

static void refuse_unknown(struct http_request *request, struct http_response *response)
{
    const char *methods = route_methods(request->path, &request->strings);
    if (!methods) {
        http_fail_with(response, error_no_memory());
    } else if (*methods) {
        http_fail(response, 405, "%s takes %s, not %s", request->path, methods, request->method);
        http_add_header(response, "Allow", methods);
    } else if (!strncmp(request->path, QUERIER_PREFIX, strlen(QUERIER_PREFIX))) {
        http_fail(response, 501, "%s is not implemented", request->path);
    } else {
        http_fail(response, 404, "there is nothing at %s", request->path);
    }
}

// Every route that takes a body needs a right, so that a stranger's body is never held.
static bool admit(void *context, struct http_request *request, struct http_response *response)
{
    struct server *server = context;
    size_t base_len = strlen(server->base.path);
    if (server->base.is_required && strncmp(request->path, server->base.path, base_len) != 0) {
        http_fail(response, 404, "open the address that \"pyrometer view\" printed");
        return false;
    }
    if (!base_path_strip(server->base.path, request, response))
        return false;
    const struct route *route = route_find(request->method, request->path);
    if (route && !server->store && !route->needs_no_store) {
        http_fail(response, 404, "this is a viewer of files, and stores no profiles");
        return false;
    }
    if (!route)
        refuse_unknown(request, response);
    return route && check_caller(server, route, request, response) &&
           check_role(server, route, response);
}

static enum http_lane lane_of(const struct http_request *request)
{
    return route_find(request->method, request->path)->lane;
}

// Proxies refuse a reply whose headers pass a few kilobytes.
static void add_warnings(struct http_response *response, struct buf *warnings)
{
    char *rest = warnings->len ? arena_strdup(&response->strings, buf_str(warnings)) : NULL;
    for (size_t count = 0; rest && *rest && count <= MOST_WARNINGS; count++)
        http_add_header(response, HTTP_WARNING_HEADER,
                        count < MOST_WARNINGS ? strsep(&rest, "\n") : "the log names more");
}

static void handle(void *context, struct http_request *request, struct http_response *response)
{
    struct server *server = context;
    int64_t start_ns = clock_monotonic_ns();
    const struct route *route = route_find(request->method, request->path);
    AUTO(buf_deinit) struct buf warnings = {0};
    request->warnings = &warnings;
    if (route->handle)
        route->handle(server, request, response);
    else
        rpc_serve(&route->rpc, server,
                  route->lane == HTTP_LANE_WRITE ? server->max_decoded_bytes
                  : route->lists_frames          ? MAX_FRAME_LIST_BYTES
                                                 : MAX_QUERY_BYTES,
                  request, response);
    add_warnings(response, TAKE(request->warnings));
    account_for(server, route, request, response, true, clock_monotonic_ns() - start_ns);
}

struct pyro_error *server_init(struct server *server, struct http_service *out)
{
    TRY(request_counts_create(&server->requests));
    upload_turns_init(&server->upload_turns, server->max_decoded_bytes);
    server->start_ns = clock_wall_ns();
    *out = (struct http_service){.admit = admit,
                                 .lane_of = lane_of,
                                 .handle = handle,
                                 .context = server,
                                 .counters = &server->listener,
                                 .log = server->log,
                                 .on_refusal = on_refusal};
    return NULL;
}

void server_deinit(struct server *server)
{
    request_counts_destroy(server->requests);
}
