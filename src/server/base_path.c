#include "server/base_path.h"

#include <ctype.h>
#include <string.h>

#include "net/url.h"
#include "server/route.h"

static const char *origin_of(const struct url *url, struct arena *arena)
{
    bool is_v6 = strchr(url->host, ':');
    const char *origin = arena_printf(arena, "%s://%s%s%s", url->is_tls ? "https" : "http",
                                      is_v6 ? "[" : "", url->host, is_v6 ? "]" : "");
    bool is_default_port = url->port == (url->is_tls ? 443 : 80);
    return !origin || is_default_port ? origin : arena_printf(arena, "%s:%u", origin, url->port);
}

struct pyro_error *base_url_parse(const char *text, struct arena *arena, struct base_url *out)
{
    *out = (struct base_url){0};
    if (strstr(text, "://")) {
        struct url url;
        if (!url_parse(text, &url))
            return error_new(PYRO_ERROR_INVALID, "\"%s\" is neither a path nor an HTTP URL", text);
        if (!(out->host = arena_strdup(arena, url.host)) || !(out->origin = origin_of(&url, arena)))
            return error_no_memory();
        text = url.path;
    }
    text += strspn(text, "/");
    int len = (int)strlen(text);
    while (len && text[len - 1] == '/')
        len--;
    for (int i = 0; i < len; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr("/-._~%", text[i]))
            return error_new(PYRO_ERROR_INVALID,
                             "the path may hold only letters, digits and /-._~; percent-encode the "
                             "rest");
    out->path = len ? arena_printf(arena, "/%.*s", len, text) : "";
    return out->path ? NULL : error_no_memory();
}

// Under the base "/pyroscope", "/pyroscope/render" is either today's route, from a proxy that
// strips the base, or 0.37's "/render", from one that does not. Only today's takes a type's ID.
static bool names_a_profile_type(const struct http_request *request)
{
    const char *query = http_param(request, "query", http_param(request, "leftQuery", ""));
    return query[strcspn(query, ":{")] == ':';
}

bool base_path_strip(const char *base, struct http_request *request, struct http_response *response)
{
    size_t len = strlen(base);
    if (!len || strncmp(request->path, base, len) != 0)
        return true;
    const char *rest = request->path + len;
    bool is_route = route_find(NULL, request->path) != NULL;
    if (*rest == '/' && (!is_route || (route_find(NULL, rest) && !names_a_profile_type(request))))
        request->path = rest;
    if (*rest || is_route)
        return true;

    // The page's links are relative, so its address must end in a slash.
    const char *query = request->query;
    const char *place = arena_printf(&request->strings, "%s/%s%s", base, *query ? "?" : "", query);
    if (place) {
        response->status = 308;
        http_add_header(response, "Location", place);
    } else {
        http_fail_with(response, error_no_memory());
    }
    return false;
}
