// Today's plain HTTP queries: /pyroscope/render, /pyroscope/render-diff and their label values.
#include <string.h>

#include "profile/profile_type.h"
#include "server/render_request.h"

#define WANTED_SLOTS 1500

/** A `query` parameter with its range. It points into itself. */
struct selection {
    struct query query;
    const char *selector;
    struct profile_type type;
};

static struct pyro_error *read_selection(const struct server *server, struct http_request *request,
                                         const struct render_side *side, struct selection *out)
{
    out->query = query_for(server, request);
    const char *text = http_param(request, side->query, NULL);
    if (!text)
        return error_new(PYRO_ERROR_INVALID, "%s is missing; write %s=TYPE_ID{label=\"x\"}",
                         side->query, side->query);
    text += strspn(text, " ");
    size_t id_len = strcspn(text, "{");
    out->selector = text + id_len;
    while (id_len && text[id_len - 1] == ' ')
        id_len--;
    const char *id = arena_copy(&request->strings, text, id_len);
    if (!id)
        return error_no_memory();
    TRY(profile_type_parse(id, &request->strings, &out->type));

    out->query.selectors = &out->selector;
    out->query.selector_count = 1;
    out->query.profile_type = profile_type_id(&out->type, &request->strings);
    if (!out->query.profile_type)
        return error_no_memory();
    TRY(render_read_range(request, side, &out->query));
    return error_wrap(check_range(out->query.start_ms, out->query.end_ms), "%s and %s", side->from,
                      side->until);
}

static int64_t step_for(int64_t range_seconds)
{
    static const int64_t steps[] = {15,   20,   30,   60,   120,   300,   600,   900,
                                    1200, 1800, 3600, 7200, 10800, 21600, 43200, 86400};
    size_t nearest = 0;
    while (nearest + 1 < ARRAY_LEN(steps) &&
           range_seconds > WANTED_SLOTS * (steps[nearest] + steps[nearest + 1]) / 2)
        nearest++;
    return steps[nearest];
}

static struct pyro_error *read_aggregation(const struct http_request *request, bool *averages)
{
    const char *name = http_param(request, "aggregation", "sum");
    *averages = !strcmp(name, "avg") || !strcmp(name, "average");
    if (*averages || !strcmp(name, "sum"))
        return NULL;
    return error_new(PYRO_ERROR_INVALID, "aggregation must be sum or avg");
}

static void average_points(struct timeline_list timelines)
{
    for (size_t i = 0; i < timelines.len; i++) {
        struct timeline_point *points = timelines.items[i].points;
        for (size_t at = 0; at < timelines.items[i].point_count; at++)
            points[at].value /= MAX(points[at].profile_count, 1);
    }
}

// Only the first groupBy names the groups. Heeding the others would split them under one name.
static struct pyro_error *find_timelines(struct store *store, const struct http_request *request,
                                         const struct query *query, struct arena *arena,
                                         struct flamebearer_timelines *out)
{
    int64_t start = query->start_ms / 1000, end = query->end_ms / 1000;
    int64_t step = step_for(end - start);
    const char *group_by = http_param(request, "groupBy", NULL);
    *out = (struct flamebearer_timelines){.start_seconds = start - start % step,
                                          .step_seconds = step,
                                          .slot_count = end / step - start / step,
                                          .has_groups = group_by != NULL,
                                          .group_by = group_by};
    bool averages;
    TRY(read_aggregation(request, &averages));
    struct timeline_options options = {step * 1000, &group_by, out->has_groups};
    TRY(query_timelines(store, query, &options, arena, &out->groups));
    if (averages)
        average_points(out->groups);
    if (out->groups.len == 1)
        out->main = out->groups.items[0];
    return NULL;
}

static struct pyro_error *reply_flamebearer(const struct server *server,
                                            const struct http_request *request,
                                            const struct selection *selection,
                                            struct http_response *response)
{
    AUTO(arena_deinit) struct arena results = {0};
    struct flamebearer_timelines timelines;
    struct flamebearer reply = {
        .metadata =
            flamebearer_metadata_of(selection->type.sample_type, selection->type.sample_unit),
        .timelines = &timelines,
    };
    int64_t max_nodes;
    TRY(render_read_max_nodes(request, render_default_max_nodes(server), &max_nodes));
    TRY(find_timelines(server->store, request, &selection->query, &results, &timelines));
    TRY(query_flame_graph(server->store, &selection->query, max_nodes, &results, &reply.graph));
    return render_reply_json(&reply, response);
}

static struct pyro_error *render(const struct server *server, struct http_request *request,
                                 struct http_response *response)
{
    struct selection selection = {0};
    TRY(read_selection(server, request, &render_only_side, &selection));
    const char *format = http_param(request, "format", "json");
    if (!strcmp(format, "pprof"))
        return render_reply_profile(server->store, &selection.query, PROFILE_FORMAT_PPROF, NULL,
                                    response);
    if (strcmp(format, "dot") != 0)
        return reply_flamebearer(server, request, &selection, response);
    int64_t max_nodes;
    TRY(render_read_max_nodes(request, 0, &max_nodes));
    http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
    return merge_to_dot(server->store, &selection.query, max_nodes, &response->body);
}

static struct pyro_error *render_diff(const struct server *server, struct http_request *request,
                                      struct http_response *response)
{
    struct selection left = {0}, right = {0};
    TRY(read_selection(server, request, &render_left_side, &left));
    TRY(read_selection(server, request, &render_right_side, &right));
    if (strcmp(left.query.profile_type, right.query.profile_type) != 0)
        return error_new(PYRO_ERROR_INVALID, "both sides must have the same profile type");
    int64_t max_nodes;
    TRY(render_read_max_nodes(request, render_default_max_nodes(server), &max_nodes));

    AUTO(arena_deinit) struct arena results = {0};
    struct flamebearer reply = {
        .is_diff = true,
        .metadata = flamebearer_metadata_of(left.type.sample_type, left.type.sample_unit),
    };
    TRY(query_flame_diff(server->store, &left.query, &right.query, max_nodes, &results,
                         &reply.graph));
    return render_reply_json(&reply, response);
}

static struct pyro_error *list_values(const struct server *server, struct http_request *request,
                                      struct http_response *response)
{
    const char *label = http_param(request, "label", NULL);
    if (!label)
        return error_new(PYRO_ERROR_INVALID, "label is missing; write label=NAME");
    struct query query = query_for(server, request);
    TRY(render_read_list_range(request, &query));
    struct string_list values;
    TRY(query_label_values(server->store, &query,
                           strcmp(label, LABEL_NAME) ? label : LABEL_PROFILE_TYPE,
                           &request->strings, &values));
    return render_reply_list(values, response);
}

static void serve_render(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    http_fail_with(response, render(server, request, response));
}

static void serve_diff(struct server *server, struct http_request *request,
                       struct http_response *response)
{
    http_fail_with(response, render_diff(server, request, response));
}

static void serve_values(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    http_fail_with(response, list_values(server, request, response));
}

// With -symbolize=force, "go tool pprof" asks beside a profile's URL for the names of addresses,
// and gives up on any failure. Every name that we know is in the profile already.
static void serve_no_symbols(struct server *server, struct http_request *request,
                             struct http_response *response)
{
    (void)server, (void)request;
    http_add_header(response, "Content-Type", "text/plain; charset=utf-8");
}

const struct route render_routes[] = {
    {"GET", "/pyroscope/render", HTTP_LANE_READ, serve_render},
    {"GET", "/pyroscope/render-diff", HTTP_LANE_READ, serve_diff},
    {"GET", "/pyroscope/label-values", HTTP_LANE_READ, serve_values},
    {"POST", "/pyroscope/symbolz", HTTP_LANE_READ, serve_no_symbols},
    {"POST", "/symbolz", HTTP_LANE_READ, serve_no_symbols},
    {0},
};
