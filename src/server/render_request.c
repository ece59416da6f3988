#include "server/render_request.h"

#include <string.h>

#include "base/clock.h"
#include "format/escape.h"
#include "format/pprof.h"
#include "server/time_param.h"

const struct render_side render_only_side = {"query", "from", "until"},
                         render_left_side = {"leftQuery", "leftFrom", "leftUntil"},
                         render_right_side = {"rightQuery", "rightFrom", "rightUntil"};

static struct pyro_error *read_integer(const struct http_request *request, const char *name,
                                       int64_t *out)
{
    char *end;
    *out = strtoll(http_param(request, name, "0"), &end, 10);
    return *end ? error_new(PYRO_ERROR_INVALID, "%s must be a whole number", name) : NULL;
}

// Pyroscope takes what it cannot read for "now", and so answers for a range that was not meant.
static struct pyro_error *read_time(const struct http_request *request, const char *name,
                                    int64_t now_ns, int64_t *ms)
{
    const char *text = http_param(request, name, "");
    const char *point = text + strspn(text, "0123456789 _,");
    bool is_number = !*point || (*point == '.' && !point[1 + strspn(point + 1, "0123456789")]);
    AUTO_FREE char *whole = strndup(text, is_number ? (size_t)(point - text) : strlen(text));
    if (!whole)
        return error_no_memory();
    int64_t ns = time_param_parse(whole, now_ns);
    if (!is_number && !strchr("+- ", *text) && strncmp(text, "now", strlen("now")) != 0)
        TRY(error_wrap(time_param_parse_strictly(text, now_ns, &ns), "%s", name));
    *ms = ns / NS_PER_MS;
    return NULL;
}

struct pyro_error *render_read_range(const struct http_request *request,
                                     const struct render_side *side, struct query *query)
{
    int64_t now_ns = clock_wall_ns(), seconds;
    TRY(read_time(request, side->from, now_ns, &query->start_ms));
    TRY(read_time(request, side->until, now_ns, &query->end_ms));
    TRY(read_integer(request, "seconds", &seconds));
    if (!http_param(request, side->from, NULL) && seconds > 0)
        query->start_ms = seconds < query->end_ms / 1000 ? query->end_ms - seconds * 1000 : 1;
    return NULL;
}

struct pyro_error *render_read_list_range(const struct http_request *request, struct query *query)
{
    TRY(render_read_range(request, &render_only_side, query));
    if (http_param(request, "from", NULL))
        return NULL;
    query->start_ms = 0;
    if (!http_param(request, "until", NULL))
        query->end_ms = INT64_MAX;
    return NULL;
}

struct pyro_error *render_read_max_nodes(const struct http_request *request, int64_t fallback,
                                         int64_t *out)
{
    TRY(read_integer(request, http_param(request, "maxNodes", NULL) ? "maxNodes" : "max-nodes",
                     out));
    *out = *out ?: fallback;
    return NULL;
}

int64_t render_default_max_nodes(const struct server *server)
{
    return server->default_max_nodes ?: FLAME_GRAPH_DEFAULT_NODES;
}

struct pyro_error *render_reply_json(const struct flamebearer *reply,
                                     struct http_response *response)
{
    http_add_header(response, "Content-Type", "application/json");
    TRY(flamebearer_write(reply, &response->body));
    buf_u8(&response->body, '\n');
    return buf_error(&response->body);
}

struct pyro_error *render_reply_list(struct string_list list, struct http_response *response)
{
    http_add_header(response, "Content-Type", "application/json");
    buf_u8(&response->body, '[');
    for (size_t i = 0; i < list.len; i++) {
        buf_puts(&response->body, i ? "," : "");
        escape_json(&response->body, list.items[i]);
    }
    buf_puts(&response->body, "]\n");
    return buf_error(&response->body);
}

void render_mark_as_page(struct http_response *response)
{
    http_add_header(response, "Content-Type", "text/html; charset=utf-8");
    http_add_header(response, "Content-Security-Policy",
                    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
                    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'");
}

// Each line spells out its stack, so folded text can be far larger than the merge.
struct pyro_error *render_check_folded_size(const struct query *query,
                                            const struct pyro_profile *profile)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(call_tree_of_profile(&tree, profile, 0));
    AUTO_FREE size_t *line_len = calloc(tree.nodes.len, sizeof *line_len);
    if (!line_len)
        return error_no_memory();
    size_t size = 0;
    for (size_t i = 1; i < tree.nodes.len; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        line_len[i] = line_len[node->parent] + intern_len(&tree.names, node->name) + 1;
        size += node->self ? line_len[i] : 0;
    }
    return query_check_answer_size(query, size);
}

struct pyro_error *render_reply_profile(struct store *store, const struct query *query,
                                        enum profile_format format, const char *title,
                                        struct http_response *response)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(query_profile(store, query, &profile));
    profile->time_ns = query->start_ms * NS_PER_MS;
    profile->duration_ns = (query->end_ms - query->start_ms) * NS_PER_MS;
    if (format == PROFILE_FORMAT_PPROF) {
        http_add_header(response, "Content-Type", "application/octet-stream");
        http_add_header(response, "Content-Disposition", "attachment; filename=\"profile.pprof\"");
        return pprof_write(profile, &response->body);
    }
    if (format == PROFILE_FORMAT_FOLDED)
        TRY(render_check_folded_size(query, profile));
    if (format == PROFILE_FORMAT_HTML)
        render_mark_as_page(response);
    else
        http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
    return format_write(profile, format, &(struct write_options){.title = title}, &response->body);
}
