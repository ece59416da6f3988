// The routes that delete profiles, and that compact them at once.
#include <string.h>

#include "base/clock.h"
#include "query/query.h"
#include "server/route.h"
#include "server/time_param.h"
#include "store/upkeep.h"

static struct pyro_error *read_time(const struct http_request *request, const char *name,
                                    int64_t now_ns, int64_t *ms)
{
    const char *text = http_param(request, name, NULL);
    int64_t ns;
    if (!text)
        return NULL;
    TRY(error_wrap(time_param_parse_strictly(text, now_ns, &ns), "%s", name));
    *ms = ns / NS_PER_MS;
    return NULL;
}

// A misspelt bound would otherwise widen what is deleted.
static struct pyro_error *check_params(const struct http_request *request)
{
    vec_each (param, &request->params) {
        bool is_known = !strcmp(param->name, "query") || !strcmp(param->name, "from") ||
                        !strcmp(param->name, "until");
        if (!is_known || !*param->value)
            return error_new(PYRO_ERROR_INVALID,
                             "the parameter \"%s\" is %s; give query, and perhaps from and until",
                             param->name, is_known ? "empty" : "unknown");
    }
    return NULL;
}

static struct pyro_error *delete_profiles(struct server *server, const struct http_request *request)
{
    TRY(check_params(request));
    const char *selector = http_param(request, "query", "");
    int64_t now_ns = clock_wall_ns(), from_ms = 0, until_ms = INT64_MAX;
    TRY(read_time(request, "from", now_ns, &from_ms));
    TRY(read_time(request, "until", now_ns, &until_ms));
    struct query query = {request->tenant, NULL, &selector, 1, from_ms, until_ms - 1};
    TRY(query_delete(server->store, &query));
    log_info(server->log, "deleted the profiles of %s for tenant %s", selector, request->tenant);
    return NULL;
}

static void serve_deletion(struct server *server, struct http_request *request,
                           struct http_response *response)
{
    response->status = 200;
    http_fail_with(response, delete_profiles(server, request));
}

static void serve_compaction(struct server *server, struct http_request *request,
                             struct http_response *response)
{
    (void)request;
    response->status = 200;
    http_fail_with(response, store_maintain(server->store, true));
}

// They wait for the disk as uploads do, and must not take one of the few threads for queries.
const struct route admin_routes[] = {
    {"POST", "/admin/delete", HTTP_LANE_WRITE, serve_deletion, .right = RIGHT_ADMIN},
    {"POST", "/admin/compact", HTTP_LANE_WRITE, serve_compaction, .right = RIGHT_ADMIN},
    {0},
};
