// Finds the route for a request.
#include <string.h>

#include "server/route.h"

static const struct route *const tables[] = {
    ingest_routes,  push_routes,   otlp_routes,   symbol_routes, list_routes,   select_routes,
    explore_routes, source_routes, change_routes, file_routes,   render_routes, legacy_routes,
    grafana_routes, target_routes, admin_routes,  page_routes,   status_routes, metrics_routes};

const struct route *route_next(struct route_walk *walk)
{
    for (; walk->table < ARRAY_LEN(tables); walk->table++, walk->row = 0)
        if (tables[walk->table][walk->row].path)
            return &tables[walk->table][walk->row++];
    return NULL;
}

const struct route *route_find(const char *method, const char *path)
{
    if (method && !strcmp(method, "HEAD"))
        method = "GET";
    struct route_walk walk = {0};
    for (const struct route *route; (route = route_next(&walk));)
        if (!strcmp(route->path, path) && (!method || !strcmp(route->method, method)))
            return route;
    return NULL;
}

const char *route_methods(const char *path, struct arena *arena)
{
    AUTO(buf_deinit) struct buf list = {0};
    struct route_walk walk = {0};
    for (const struct route *route; (route = route_next(&walk));)
        if (!strcmp(route->path, path))
            buf_printf(&list, "%s%s", list.len ? ", " : "",
                       strcmp(route->method, "GET") ? route->method : "GET, HEAD");
    return list.failed ? NULL : arena_strdup(arena, buf_str(&list));
}
