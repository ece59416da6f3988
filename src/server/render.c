// GET /pyroscope/render: a flame graph and its timeline, as "flamebearer" JSON.
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "format/escape.h"
#include "profile/profile_type.h"
#include "server/querier.h"
#include "server/time_param.h"

#define WANTED_POINTS 1500
#define MAX_POINTS 10000000 // in all groups; gaps are spelled out, so data does not bound them

struct render {
    struct query query;
    const char *selector;
    struct profile_type type;
    const char *group_by; // or NULL
    int64_t max_nodes;

    // The timeline's slots, in seconds.
    int64_t step, first_slot, slot_count;
};

static int64_t step_for(int64_t range_seconds)
{
    static const int64_t steps[] = {15,   20,   30,   60,   120,   300,   600,   900,
                                    1200, 1800, 3600, 7200, 10800, 21600, 43200, 86400};
    size_t nearest = 0;
    while (nearest + 1 < ARRAY_LEN(steps) &&
           range_seconds > WANTED_POINTS * (steps[nearest] + steps[nearest + 1]) / 2)
        nearest++;
    return steps[nearest];
}

static struct pyro_error *read_range(const struct http_request *request, struct render *out)
{
    int64_t now_ns = clock_wall_ns();
    out->query.start_ms = time_param_parse(http_param(request, "from", ""), now_ns) / NS_PER_MS;
    out->query.end_ms = time_param_parse(http_param(request, "until", ""), now_ns) / NS_PER_MS;
    TRY(check_range(out->query.start_ms, out->query.end_ms));
    int64_t start = out->query.start_ms / 1000, end = out->query.end_ms / 1000;
    out->step = step_for(end - start);
    out->first_slot = start / out->step;
    out->slot_count = end / out->step - out->first_slot;
    return NULL;
}

static struct pyro_error *read_query(struct http_request *request, struct render *out)
{
    const char *text = http_param(request, "query", NULL);
    if (!text)
        return error_new(PYRO_ERROR_INVALID, "query is missing; write query=TYPE_ID{label=\"x\"}");
    text += strspn(text, " ");
    size_t id_len = strcspn(text, "{");
    out->selector = text + id_len;
    while (id_len && text[id_len - 1] == ' ')
        id_len--;
    out->query.tenant = request->tenant;
    out->query.selectors = &out->selector;
    out->query.selector_count = 1;
    out->query.profile_type = arena_copy(&request->strings, text, id_len);
    return out->query.profile_type ? NULL : error_no_memory();
}

static struct pyro_error *read_options(const struct http_request *request, struct render *out)
{
    if (!strcmp(http_param(request, "format", ""), "dot"))
        return unimplemented("format=dot");
    if (strcmp(http_param(request, "aggregation", "sum"), "sum") != 0)
        return unimplemented("an aggregation other than sum");
    out->group_by = http_param(request, "groupBy", NULL);
    char *end;
    out->max_nodes =
        strtoll(http_param(request, "maxNodes", http_param(request, "max-nodes", "0")), &end, 10);
    return *end ? error_new(PYRO_ERROR_INVALID, "maxNodes must be a whole number") : NULL;
}

static void write_graph(const struct flame_graph *graph, struct buf *out)
{
    buf_puts(out, "{\"names\":[");
    for (size_t i = 0; i < graph->names.len; i++) {
        buf_puts(out, i ? "," : "");
        escape_json(out, graph->names.items[i]);
    }
    buf_puts(out, "],\"levels\":[");
    for (size_t depth = 0; depth < graph->level_count; depth++) {
        const struct flame_level *level = &graph->levels[depth];
        buf_puts(out, depth ? ",[" : "[");
        for (size_t i = 0; i < level->len; i++)
            buf_printf(out, "%s%" PRId64, i ? "," : "", level->values[i]);
        buf_u8(out, ']');
    }
    buf_printf(out, "],\"numTicks\":%" PRId64 ",\"maxSelf\":%" PRId64 "}", graph->total,
               graph->max_self);
}

static const char *units_of(const struct profile_type *type)
{
    static const char *const counted[] = {"inuse_objects", "alloc_objects", "goroutine", "samples"};
    for (size_t i = 0; i < ARRAY_LEN(counted); i++)
        if (!strcmp(type->sample_type, counted[i]))
            return "objects";
    return strcmp(type->sample_type, "cpu") ? type->sample_unit : "samples";
}

static void write_metadata(const struct profile_type *type, struct buf *out)
{
    buf_printf(out, "{\"format\":\"single\",\"spyName\":\"\",\"sampleRate\":%d,\"units\":",
               strcmp(type->sample_type, "cpu") ? 100 : 1000000000);
    escape_json(out, units_of(type));
    buf_puts(out, ",\"name\":");
    escape_json(out, type->sample_type);
    buf_u8(out, '}');
}

static void write_timeline(const struct render *render, const struct timeline *timeline,
                           struct buf *out)
{
    buf_printf(out, "{\"startTime\":%" PRId64 ",\"samples\":[", render->first_slot * render->step);
    size_t next = 0;
    for (int64_t i = 0; i < render->slot_count; i++) {
        bool has_point =
            next < timeline->point_count &&
            timeline->points[next].time_ms / 1000 / render->step == render->first_slot + i;
        buf_printf(out, "%s%" PRId64, i ? "," : "", has_point ? timeline->points[next++].value : 0);
    }
    buf_printf(out, "],\"durationDelta\":%" PRId64 ",\"watermarks\":null}", render->step);
}

static void write_groups(const struct render *render, struct timeline_list groups, struct buf *out)
{
    buf_u8(out, '{');
    for (size_t i = 0; i < groups.len; i++) {
        const char *value = series_labels_get(groups.items[i].labels, render->group_by);
        buf_puts(out, i ? "," : "");
        escape_json(out, *value ? value : "*");
        buf_u8(out, ':');
        write_timeline(render, &groups.items[i], out);
    }
    buf_u8(out, '}');
}

static void write_reply(const struct render *render, const struct flame_graph *graph,
                        struct timeline_list timelines, struct buf *out)
{
    buf_puts(out, "{\"version\":1,\"flamebearer\":");
    write_graph(graph, out);
    buf_puts(out, ",\"metadata\":");
    write_metadata(&render->type, out);
    buf_puts(out, ",\"timeline\":");
    write_timeline(render, timelines.len == 1 ? timelines.items : &(struct timeline){0}, out);
    buf_puts(out, ",\"groups\":");
    if (render->group_by)
        write_groups(render, timelines, out);
    else
        buf_puts(out, "null");
    buf_puts(out, ",\"heatmap\":null}\n");
}

static struct pyro_error *answer(struct store *store, struct http_request *request, struct buf *out)
{
    struct render render = {0};
    TRY(read_query(request, &render));
    TRY(profile_type_parse(render.query.profile_type, &request->strings, &render.type));
    TRY(read_range(request, &render));
    TRY(read_options(request, &render));

    AUTO(arena_deinit) struct arena results = {0};
    struct flame_graph graph;
    struct timeline_list timelines;
    struct timeline_options options = {.step_ms = render.step * 1000,
                                       .group_by = &render.group_by,
                                       .group_by_count = render.group_by != NULL};
    TRY(query_flame_graph(store, &render.query, render.max_nodes, &results, &graph));
    TRY(query_timelines(store, &render.query, &options, &results, &timelines));
    if (timelines.len * (size_t)render.slot_count > MAX_POINTS)
        return error_new(PYRO_ERROR_LIMIT, "the groups have over %d points; select fewer series",
                         MAX_POINTS);
    write_reply(&render, &graph, timelines, out);
    return NULL;
}

static void serve_render(struct server *server, struct http_request *request,
                         struct http_response *response)
{
    http_add_header(response, "Content-Type", "application/json");
    http_fail_with(response, answer(server->store, request, &response->body));
}

const struct route render_routes[] = {
    {"GET", "/pyroscope/render", HTTP_LANE_READ, serve_render},
    {0},
};
