// The routes by which Pyroscope 0.37 is read, and those of them that give lists.
#include <inttypes.h>
#include <string.h>

#include "format/escape.h"
#include "server/legacy_app.h"
#include "server/legacy_render.h"
#include "server/render_request.h"

// Without a `query`, a list is about every app.
static struct pyro_error *select_listed(const struct server *server,
                                        const struct http_request *request,
                                        struct legacy_selection *out)
{
    out->query = query_for(server, request);
    TRY(render_read_list_range(request, &out->query));
    TRY(legacy_round_range(&out->query));
    const char *text = http_param(request, "query", NULL);
    if (!text)
        return NULL;
    TRY(flameql_parse(text, &out->flameql));
    return legacy_select(server->store, out);
}

// Those that the server adds say nothing that an app's name and metadata do not.
static bool is_listed_label(const char *name)
{
    if (!strncmp(name, "__", 2))
        return !strcmp(name, LABEL_NAME);
    return strcmp(name, LABEL_SERVICE) != 0 && strcmp(name, "pyroscope_spy") != 0;
}

static struct pyro_error *list_labels(const struct server *server, struct http_request *request,
                                      struct http_response *response)
{
    AUTO(legacy_selection_deinit) struct legacy_selection selection = {0};
    TRY(select_listed(server, request, &selection));
    struct string_list names;
    TRY(query_label_names(server->store, &selection.query, &request->strings, &names));
    size_t kept = 0;
    for (size_t i = 0; i < names.len; i++)
        if (is_listed_label(names.items[i]))
            names.items[kept++] = names.items[i];
    return render_reply_list((struct string_list){names.items, kept}, response);
}

static struct pyro_error *find_app_names(struct store *store, const struct query *query,
                                         struct arena *arena, struct string_list *out)
{
    struct legacy_apps apps;
    TRY(legacy_list_apps(store, query, arena, &apps));
    *out = (struct string_list){arena_array(arena, const char *, apps.len), apps.len};
    if (!out->items)
        return error_no_memory();
    for (size_t i = 0; i < apps.len; i++)
        out->items[i] = apps.items[i].name;
    return NULL;
}

static struct pyro_error *list_values(const struct server *server, struct http_request *request,
                                      struct http_response *response)
{
    const char *label = http_param(request, "label", NULL);
    if (!label)
        return error_new(PYRO_ERROR_INVALID, "label is missing; write label=NAME");
    AUTO(legacy_selection_deinit) struct legacy_selection selection = {0};
    TRY(select_listed(server, request, &selection));
    struct string_list values = {0};
    if (!strcmp(label, LABEL_NAME))
        TRY(find_app_names(server->store, &selection.query, &request->strings, &values));
    else
        TRY(query_label_values(server->store, &selection.query, label, &request->strings, &values));
    return render_reply_list(values, response);
}

static struct pyro_error *list_apps(const struct server *server, struct http_request *request,
                                    struct http_response *response)
{
    struct query query = query_for(server, request);
    query.end_ms = INT64_MAX;
    struct legacy_apps apps;
    TRY(legacy_list_apps(server->store, &query, &request->strings, &apps));
    http_add_header(response, "Content-Type", "application/json");
    struct buf *out = &response->body;
    buf_u8(out, '[');
    for (size_t i = 0; i < apps.len; i++) {
        buf_puts(out, i ? ",{\"name\":" : "{\"name\":");
        escape_json(out, apps.items[i].name);
        buf_puts(out, ",\"spyName\":");
        escape_json(out, apps.items[i].spy_name);
        buf_printf(out, ",\"sampleRate\":%" PRId64 ",\"units\":\"%s\"}", apps.items[i].sample_rate,
                   apps.items[i].units);
    }
    buf_puts(out, "]\n");
    return buf_error(out);
}

// 0.37's errors are one line of text.
static void fail_with(struct http_response *response, struct pyro_error *error)
{
    if (!error)
        return;
    http_response_deinit(response);
    response->status = http_status_of(error);
    http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
    buf_printf(&response->body, "%s\n", pyro_error_message(error));
    pyro_error_destroy(error);
}

#define HANDLER(name, answer)                                                                      \
    static void name(struct server *server, struct http_request *request,                          \
                     struct http_response *response)                                               \
    {                                                                                              \
        fail_with(response, answer(server, request, response));                                    \
    }

HANDLER(serve_render, legacy_render)
HANDLER(serve_diff, legacy_render_diff)
HANDLER(serve_labels, list_labels)
HANDLER(serve_values, list_values)
HANDLER(serve_apps, list_apps)

const struct route legacy_routes[] = {
    {"GET", "/render", HTTP_LANE_READ, serve_render},
    {"GET", "/render-diff", HTTP_LANE_READ, serve_diff},
    {"GET", "/labels", HTTP_LANE_READ, serve_labels},
    {"GET", "/label-values", HTTP_LANE_READ, serve_values},
    {"GET", "/api/apps", HTTP_LANE_READ, serve_apps},
    {0},
};
