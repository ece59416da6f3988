// The calls by which the page looks at profiles through a lens.
#include "server/explore.h"

#include <string.h>

#include "base/clock.h"
#include "query/lens.h"
#include "server/files.h"
#include "server/render_request.h"

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

static struct pyro_error *read_lens(const Pyrometer__V1__Lens *given, struct sample_filter *out)
{
    *out = (struct sample_filter){
        .lens = {.hide = unless_empty(given->hide),
                 .grouping = !strcmp(given->group_by, "file")     ? FRAMES_BY_FILE
                             : !strcmp(given->group_by, "module") ? FRAMES_BY_MODULE
                                                                  : FRAMES_BY_FUNCTION,
                 .focus = unless_empty(given->focus),
                 .keeps_callers = given->callers,
                 .collapses_recursion = given->collapse_recursion},
        .call_site = STRING_LIST(given, path),
        .other_than = STRING_LIST(given, other_than),
        .span_ids = STRING_LIST(given, span_ids),
        .trace_ids = STRING_LIST(given, trace_ids)};
    if (*given->group_by && !out->lens.grouping)
        return error_new(PYRO_ERROR_INVALID, "a lens groups by \"file\" or by \"module\"");
    return NULL;
}

struct pyro_error *explore_query(const struct server *server, struct rpc_call *rpc,
                                 const Pyrometer__V1__Profiles *profiles,
                                 const Pyrometer__V1__Lens *lens, struct query *out)
{
    *out = (struct query){0};
    if (!profiles)
        return error_new(PYRO_ERROR_INVALID, "the request does not say which profiles it is about");
    TRY(select_query(&(struct select_call){server, rpc, true}, SELECT_FIELDS(profiles), NULL, out));
    return lens ? read_lens(lens, &out->filter) : NULL;
}

struct tree_pair {
    struct call_tree trees[2];
};

static void tree_pair_deinit(struct tree_pair *pair)
{
    for (size_t i = 0; i < ARRAY_LEN(pair->trees); i++)
        call_tree_deinit(&pair->trees[i]);
}

// The message points into the tree.
static struct pyro_error *describe_tree(const struct call_tree *tree, struct arena *arena,
                                        Pyrometer__V1__Tree *out)
{
    out->names = arena_array(arena, char *, intern_count(&tree->names));
    out->nodes = arena_array(arena, int64_t, 3 * tree->nodes.len);
    if (!out->names || !out->nodes)
        return error_no_memory();
    for (; out->n_names < intern_count(&tree->names); out->n_names++)
        out->names[out->n_names] = (char *)call_tree_name(tree, (uint32_t)out->n_names);
    vec_each (node, &tree->nodes) {
        out->nodes[out->n_nodes++] = node->depth;
        out->nodes[out->n_nodes++] = node->name;
        out->nodes[out->n_nodes++] = node->self;
    }
    return NULL;
}

static struct pyro_error *select_graph(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__SelectGraphRequest *request = message;
    struct query queries[2];
    size_t count = request->baseline ? 2 : 1;
    TRY(explore_query(server, rpc, request->profiles, request->lens, &queries[0]));
    if (request->baseline)
        TRY(error_wrap(explore_query(server, rpc, request->baseline, request->lens, &queries[1]),
                       "baseline"));
    AUTO(tree_pair_deinit) struct tree_pair pair = {0};
    TRY(query_graphs(server->store, queries, count,
                     request->max_nodes ?: render_default_max_nodes(server),
                     request->lens && request->lens->inverted, pair.trees));
    Pyrometer__V1__Tree trees[] = {PYROMETER__V1__TREE__INIT, PYROMETER__V1__TREE__INIT};
    for (size_t i = 0; i < count; i++)
        TRY(describe_tree(&pair.trees[i], &rpc->arena, &trees[i]));
    Pyrometer__V1__SelectGraphResponse reply = PYROMETER__V1__SELECT_GRAPH_RESPONSE__INIT;
    reply.tree = &trees[0];
    reply.baseline = request->baseline ? &trees[1] : NULL;
    return rpc_reply(rpc, &reply.base);
}

static struct pyro_error *select_top(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__SelectTopFunctionsRequest *request = message;
    Pyrometer__V1__Profiles profiles = {.profile_typeid = request->profile_typeid,
                                        request->label_selector,
                                        request->start,
                                        request->end};
    struct query query;
    TRY(explore_query(server, rpc, &profiles, request->lens, &query));
    if (request->limit < 0)
        return error_new(PYRO_ERROR_INVALID, "limit is negative; give 0 for every function");
    struct top_options options = {(size_t)request->limit, unless_empty(request->search),
                                  request->with_origins};
    struct top_functions found;
    TRY(query_top_functions(server->store, &query, options, &rpc->arena, &found));

    Pyrometer__V1__SelectTopFunctionsResponse reply =
        PYROMETER__V1__SELECT_TOP_FUNCTIONS_RESPONSE__INIT;
    reply.averaged = query_averages_over_time(&query);
    reply.total = found.total;
    reply.matched = found.matched;
    reply.function_count = (int64_t)found.function_count;
    reply.n_functions = found.len;
    reply.functions = message_list(&pyrometer__v1__function__descriptor, found.len, &rpc->arena);
    if (!reply.functions)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++) {
        const struct top_function *item = &found.items[i];
        const char *kind = request->with_origins ? code_kind_name(item->kind) : "";
        *reply.functions[i] = (Pyrometer__V1__Function){
            reply.functions[i]->base, (char *)item->name,   item->self,  item->total,
            (char *)item->file,       (char *)item->module, (char *)kind};
    }
    return rpc_reply(rpc, &reply.base);
}

static struct pyro_error *select_timelines(void *context, struct rpc_call *rpc, const void *message)
{
    const Pyrometer__V1__SelectTimelinesRequest *request = message;
    struct query query;
    TRY(explore_query(context, rpc, request->profiles, request->lens, &query));
    struct timeline_options options = {.group_by = (const char *const *)request->group_by,
                                       .group_by_count = request->n_group_by,
                                       .limit = MAX(request->limit, 0)};
    return reply_timelines(&(struct select_call){context, rpc, true}, &query, options,
                           request->step);
}

static struct pyro_error *select_lines(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__SelectLinesRequest *request = message;
    struct query query;
    TRY(explore_query(server, rpc, request->profiles, request->lens, &query));
    query.filter = (struct sample_filter){.lens.lines_of = request->function,
                                          .span_ids = query.filter.span_ids,
                                          .trace_ids = query.filter.trace_ids};
    struct top_functions found;
    TRY(query_top_functions(server->store, &query, (struct top_options){0}, &rpc->arena, &found));
    Pyrometer__V1__SelectLinesResponse reply = PYROMETER__V1__SELECT_LINES_RESPONSE__INIT;
    if (!(reply.lines = message_list(&pyrometer__v1__line__descriptor, found.len, &rpc->arena)))
        return error_no_memory();
    for (const struct top_function *item = found.items; item < found.items + found.len; item++) {
        if (!*item->name)
            continue;
        Pyrometer__V1__Line *line = reply.lines[reply.n_lines++];
        line->line = strtoll(item->name, &line->file, 10);
        line->file++;
        line->self = item->self;
        line->total = item->total;
    }
    return rpc_reply(rpc, &reply.base);
}

// Lines and addresses are kept unless the stacks are reshaped.
static struct pyro_error *merge_for_export(struct store *store, const struct query *query,
                                           bool is_inverted, struct pyro_profile **out)
{
    if (!is_inverted && lens_is_clear(&query->filter.lens))
        return query_profile(store, query, out);
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(query_graphs(store, query, 1, FLAME_GRAPH_MAX_NODES, is_inverted, &tree));
    return query_profile_of_tree(query, &tree, out);
}

static struct pyro_error *export(void *context, struct rpc_call *rpc, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__ExportRequest *request = message;
    struct query query;
    enum profile_format format;
    TRY(explore_query(server, rpc, request->profiles, request->lens, &query));
    TRY(format_of_export(request->file_name, &format));
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(merge_for_export(server->store, &query, request->lens && request->lens->inverted,
                         &profile));
    if (query.end_ms < INT64_MAX / NS_PER_MS - 1) {
        profile->time_ns = query.start_ms * NS_PER_MS;
        profile->duration_ns = (query.end_ms - query.start_ms + 1) * NS_PER_MS;
    }
    if (format == PROFILE_FORMAT_FOLDED)
        TRY(render_check_folded_size(&query, profile));
    AUTO(buf_deinit) struct buf content = {0};
    TRY(format_write(profile, format,
                     &(struct write_options){.title = unless_empty(request->title)}, &content));
    Pyrometer__V1__ExportResponse reply = PYROMETER__V1__EXPORT_RESPONSE__INIT;
    reply.content = (ProtobufCBinaryData){content.len, content.data};
    return rpc_reply(rpc, &reply.base);
}

// The detail under an "other" is asked for by naming all of its siblings.
#define GRAPH_ROUTE(method, request_type, run)                                                     \
    {                                                                                              \
        "POST", "/pyrometer.v1.ProfileService/" method, HTTP_LANE_READ,                            \
            .rpc = {&request_type##__descriptor, run}, .lists_frames = true                        \
    }

const struct route explore_routes[] = {
    GRAPH_ROUTE("SelectGraph", pyrometer__v1__select_graph_request, select_graph),
    OUR_ROUTE("SelectTopFunctions", pyrometer__v1__select_top_functions_request, select_top),
    OUR_ROUTE("SelectTimelines", pyrometer__v1__select_timelines_request, select_timelines),
    OUR_ROUTE("SelectLines", pyrometer__v1__select_lines_request, select_lines),
    GRAPH_ROUTE("Export", pyrometer__v1__export_request, export),
    {0},
};
