#include "server/legacy_render.h"

#include <string.h>

#include "base/clock.h"
#include "profile/profile_type.h"
#include "server/app_name.h"
#include "server/legacy_app.h"
#include "server/legacy_diff_page.h"
#include "server/render_request.h"

#define SLOT_MS 10000
#define LEAST_SLOTS 1024 // that a timeline is left with when its step grows
#define LATEST_MS (INT64_MAX / NS_PER_MS - SLOT_MS)

struct pyro_error *legacy_round_range(struct query *query)
{
    if (query->start_ms > query->end_ms)
        return error_new(PYRO_ERROR_INVALID, "the time range starts after its end");
    int64_t start = MIN(MAX(query->start_ms, 0), LATEST_MS), end = MIN(query->end_ms, LATEST_MS);
    query->start_ms = start - start % SLOT_MS;
    query->end_ms = (MAX(end, query->start_ms + 1) + SLOT_MS - 1) / SLOT_MS * SLOT_MS - 1;
    return NULL;
}

// `name` is spelled as for /ingest.
static struct pyro_error *parse_name(const char *text, struct flameql *out)
{
    AUTO(app_name_deinit) struct app_name name = {0};
    TRY(app_name_parse(text, &name));
    vec_each (label, &name.labels)
        TRY(flameql_require(out, label->name, label->value));
    out->app = arena_strdup(&out->strings, name.app);
    return out->app ? NULL : error_no_memory();
}

// It would pass for an app that has no profiles.
static struct pyro_error *refuse_type_id(const char *app, struct arena *arena)
{
    struct profile_type type;
    AUTO(error_release) struct pyro_error *is_no_id = profile_type_parse(app, arena, &type);
    return is_no_id ? NULL
                    : error_new(PYRO_ERROR_INVALID,
                                "this route takes an app, such as shop.cpu; those under /pyroscope "
                                "take a profile type");
}

static const char *name_param(const struct http_request *request, const struct render_side *side)
{
    return side == &render_only_side ? http_param(request, "name", NULL) : NULL;
}

static const char *query_text(const struct http_request *request, const struct render_side *side)
{
    return name_param(request, side) ?: http_param(request, side->query, NULL);
}

static struct pyro_error *select_side(const struct server *server,
                                      const struct http_request *request,
                                      const struct render_side *side, struct legacy_selection *out)
{
    const char *text = query_text(request, side);
    if (!text)
        return error_new(PYRO_ERROR_INVALID, "%s is missing; write %s=app.cpu{label=\"x\"}",
                         side->query, side->query);
    TRY(name_param(request, side) ? parse_name(text, &out->flameql)
                                  : flameql_parse(text, &out->flameql));
    TRY(refuse_type_id(out->flameql.app, &out->flameql.strings));
    out->query = query_for(server, request);
    TRY(render_read_range(request, side, &out->query));
    TRY(error_wrap(legacy_round_range(&out->query), "%s and %s", side->from, side->until));
    return legacy_select(server->store, out);
}

// 0.37 had no upper limit, and took a negative one for none.
static struct pyro_error *describe_request(const struct server *server,
                                           const struct http_request *request,
                                           const struct render_side *side,
                                           const struct legacy_selection *selection,
                                           struct flamebearer_request *out)
{
    *out = (struct flamebearer_request){selection->flameql.app, query_text(request, side),
                                        selection->query.start_ms / 1000,
                                        (selection->query.end_ms + 1) / 1000};
    TRY(render_read_max_nodes(request, render_default_max_nodes(server), &out->max_nodes));
    if (out->max_nodes < 0 || out->max_nodes > FLAME_GRAPH_MAX_NODES)
        out->max_nodes = FLAME_GRAPH_MAX_NODES;
    return NULL;
}

static struct pyro_error *find_timelines(struct store *store, struct query query,
                                         const char *group_by, struct arena *arena,
                                         struct flamebearer_timelines *out)
{
    int64_t range_ms = query.end_ms + 1 - query.start_ms, step_ms = SLOT_MS;
    while (step_ms * 10 * LEAST_SLOTS < range_ms)
        step_ms *= 10;
    *out = (struct flamebearer_timelines){.start_seconds = query.start_ms / 1000,
                                          .step_seconds = step_ms / 1000,
                                          .slot_count = range_ms / step_ms,
                                          .has_groups = true,
                                          .group_by = group_by};
    query.start_ms += step_ms - 1; // a point sums the step that ends with it
    TRY(query_timelines(store, &query, &(struct timeline_options){step_ms}, arena, &out->groups));
    if (out->groups.len)
        out->main = out->groups.items[0];
    struct timeline_options grouped = {step_ms, &group_by, 1};
    return group_by ? query_timelines(store, &query, &grouped, arena, &out->groups) : NULL;
}

static struct pyro_error *reply_flamebearer(const struct server *server,
                                            const struct http_request *request,
                                            const struct legacy_selection *selection,
                                            struct http_response *response)
{
    AUTO(arena_deinit) struct arena results = {0};
    struct flamebearer_request asked;
    struct flamebearer_timelines timelines;
    struct flamebearer reply = {
        .metadata = selection->metadata, .timelines = &timelines, .legacy = &asked};
    TRY(describe_request(server, request, &render_only_side, selection, &asked));
    TRY(find_timelines(server->store, selection->query, http_param(request, "groupBy", NULL),
                       &results, &timelines));
    TRY(query_flame_graph(server->store, &selection->query, asked.max_nodes, &results,
                          &reply.graph));
    return render_reply_json(&reply, response);
}

struct pyro_error *legacy_render(const struct server *server, struct http_request *request,
                                 struct http_response *response)
{
    static const struct {
        const char *name;
        enum profile_format format;
    } files[] = {{"collapsed", PROFILE_FORMAT_FOLDED},
                 {"pprof", PROFILE_FORMAT_PPROF},
                 {"html", PROFILE_FORMAT_HTML}};
    AUTO(legacy_selection_deinit) struct legacy_selection selection = {0};
    TRY(select_side(server, request, &render_only_side, &selection));
    const char *format = http_param(request, "format", "json");
    if (!strcmp(format, "json"))
        return reply_flamebearer(server, request, &selection, response);
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        if (!strcmp(format, files[i].name))
            return render_reply_profile(server->store, &selection.query, files[i].format,
                                        query_text(request, &render_only_side), response);
    return error_new(PYRO_ERROR_INVALID, "format must be json, collapsed, pprof or html");
}

struct pyro_error *legacy_render_diff(const struct server *server, struct http_request *request,
                                      struct http_response *response)
{
    const char *format = http_param(request, "format", "json");
    if (strcmp(format, "json") != 0 && strcmp(format, "html") != 0)
        return error_new(PYRO_ERROR_INVALID, "format must be json or html");
    AUTO(legacy_selection_deinit) struct legacy_selection left = {0}, right = {0};
    TRY(select_side(server, request, &render_left_side, &left));
    TRY(select_side(server, request, &render_right_side, &right));
    TRY(legacy_check_comparable(&left, &right));
    // An app with no profiles in range has only its name to tell its unit by.
    const struct legacy_selection *known = left.sources.len ? &left : &right;

    AUTO(arena_deinit) struct arena results = {0};
    struct flamebearer_request sides[2];
    struct flamebearer reply = {.is_diff = true, .metadata = known->metadata, .legacy = &sides[0]};
    TRY(describe_request(server, request, &render_left_side, &left, &sides[0]));
    TRY(describe_request(server, request, &render_right_side, &right, &sides[1]));
    TRY(query_flame_diff(server->store, &left.query, &right.query, sides[0].max_nodes, &results,
                         &reply.graph));
    if (!strcmp(format, "json"))
        return render_reply_json(&reply, response);
    render_mark_as_page(response);
    return legacy_diff_page_write(&reply.graph, known->unit, sides, &response->body);
}
