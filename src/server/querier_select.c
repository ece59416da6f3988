// The calls that add up the profiles of one type, selector and range.
#include <math.h>

#include "format/pprof.h"
#include "pyrometer/v1/profile_service.pb-c.h"
#include "querier/v1/querier.pb-c.h"
#include "server/querier.h"

#define MAX_STEP_SECONDS 1e12

// Every request here has these four fields.
#define QUERY_OF(request)                                                                          \
    ((struct query){.tenant = DEFAULT_TENANT,                                                      \
                    .profile_type = (request)->profile_typeid,                                     \
                    .selectors = (const char *const *)&(request)->label_selector,                  \
                    .selector_count = 1,                                                           \
                    .start_ms = (request)->start,                                                  \
                    .end_ms = (request)->end})

static struct pyro_error *refuse_stack_selector(const Types__V1__StackTraceSelector *selector)
{
    bool selects = selector && (selector->n_call_site || selector->go_pgo);
    return selects ? unimplemented("stack_trace_selector") : NULL;
}

static struct pyro_error *refuse_id_selectors(size_t profile_ids, size_t trace_ids)
{
    if (profile_ids)
        return unimplemented("profile_id_selector");
    return trace_ids ? unimplemented("trace_id_selector") : NULL;
}

static struct pyro_error *merge_to_pprof(struct store *store, const struct query *query,
                                         struct arena *arena, ProtobufCMessage **out)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(query_profile(store, query, &profile));
    AUTO(buf_deinit) struct buf bytes = {0};
    if (profile_sample_count(profile))
        TRY(pprof_write(profile, &bytes));
    return message_read_proto(&google__v1__profile__descriptor, bytes.data, bytes.len, SIZE_MAX,
                              arena, out);
}

static struct pyro_error *reply_wrapped_pprof(struct store *store, const struct query *query,
                                              struct rpc_call *call)
{
    ProtobufCMessage *profile;
    TRY(merge_to_pprof(store, query, &call->arena, &profile));
    Querier__V1__PprofProfile wrapper = QUERIER__V1__PPROF_PROFILE__INIT;
    wrapper.profile = (Google__V1__Profile *)profile;
    Querier__V1__SelectMergeStacktracesResponse reply =
        QUERIER__V1__SELECT_MERGE_STACKTRACES_RESPONSE__INIT;
    reply.pprof = &wrapper;
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *reply_flame_graph(struct store *store, const struct query *query,
                                            int64_t max_nodes, struct rpc_call *call)
{
    struct flame_graph found;
    TRY(query_flame_graph(store, query, max_nodes, &call->arena, &found));
    Querier__V1__FlameGraph graph = QUERIER__V1__FLAME_GRAPH__INIT;
    graph.n_names = found.names.len;
    graph.names = (char **)found.names.items;
    graph.total = found.total;
    graph.max_self = found.max_self;
    graph.n_levels = found.level_count;
    graph.levels = message_list(&querier__v1__level__descriptor, graph.n_levels, &call->arena);
    if (!graph.levels)
        return error_no_memory();
    for (size_t i = 0; i < graph.n_levels; i++) {
        graph.levels[i]->n_values = found.levels[i].len;
        graph.levels[i]->values = found.levels[i].values;
    }
    Querier__V1__SelectMergeStacktracesResponse reply =
        QUERIER__V1__SELECT_MERGE_STACKTRACES_RESPONSE__INIT;
    reply.flamegraph = &graph;
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *merge_stacks(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__SelectMergeStacktracesRequest *request = message;
    TRY(check_range(request->start, request->end));
    TRY(refuse_stack_selector(request->stack_trace_selector));
    TRY(refuse_id_selectors(request->n_profile_id_selector, request->n_trace_id_selector));
    if (request->n_span_selector || request->async)
        return unimplemented(request->async ? "async" : "span_selector");
    switch (request->format) {
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_UNSPECIFIED:
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_FLAMEGRAPH:
        return reply_flame_graph(server->store, &QUERY_OF(request), request->max_nodes, call);
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_PPROF:
        return reply_wrapped_pprof(server->store, &QUERY_OF(request), call);
    default:
        return unimplemented("a format other than FLAMEGRAPH or PPROF");
    }
}

static struct pyro_error *merge_profile(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__SelectMergeProfileRequest *request = message;
    TRY(check_range(request->start, request->end));
    TRY(refuse_stack_selector(request->stack_trace_selector));
    TRY(refuse_id_selectors(request->n_profile_id_selector, request->n_trace_id_selector));
    ProtobufCMessage *profile;
    TRY(merge_to_pprof(server->store, &QUERY_OF(request), &call->arena, &profile));
    return rpc_reply(call, profile);
}

static struct pyro_error *check_series_request(const Querier__V1__SelectSeriesRequest *request)
{
    TRY(check_range(request->start, request->end));
    if (!(request->step >= 0.001 && request->step <= MAX_STEP_SECONDS))
        return error_new(PYRO_ERROR_INVALID, "step must be from 0.001 to %g seconds",
                         MAX_STEP_SECONDS);
    if (request->aggregation)
        return unimplemented("an aggregation other than SUM");
    if (request->exemplar_type &&
        request->exemplar_type != TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_NONE)
        return unimplemented("exemplar_type");
    return refuse_stack_selector(request->stack_trace_selector);
}

static struct pyro_error *describe_timeline(const struct timeline *timeline, struct arena *arena,
                                            Types__V1__Series *out)
{
    out->n_points = timeline->point_count;
    out->points = message_list(&types__v1__point__descriptor, out->n_points, arena);
    if (!out->points)
        return error_no_memory();
    for (size_t i = 0; i < out->n_points; i++) {
        out->points[i]->value = (double)timeline->points[i].value;
        out->points[i]->timestamp = timeline->points[i].time_ms;
    }
    return label_pairs_of(timeline->labels, arena, &out->n_labels, &out->labels);
}

static struct pyro_error *select_series(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__SelectSeriesRequest *request = message;
    TRY(check_series_request(request));
    struct timeline_options options = {.step_ms = llround(request->step * 1000),
                                       .group_by = (const char *const *)request->group_by,
                                       .group_by_count = request->n_group_by,
                                       .limit = MAX(request->limit, 0)};
    struct timeline_list found;
    TRY(query_timelines(server->store, &QUERY_OF(request), &options, &call->arena, &found));

    Querier__V1__SelectSeriesResponse reply = QUERIER__V1__SELECT_SERIES_RESPONSE__INIT;
    reply.n_series = found.len;
    reply.series = message_list(&types__v1__series__descriptor, found.len, &call->arena);
    if (!reply.series)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++)
        TRY(describe_timeline(&found.items[i], &call->arena, reply.series[i]));
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *top_functions(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Pyrometer__V1__SelectTopFunctionsRequest *request = message;
    TRY(check_range(request->start, request->end));
    if (request->limit < 0)
        return error_new(PYRO_ERROR_INVALID, "limit is negative; give 0 for every function");
    struct top_functions found;
    TRY(query_top_functions(server->store, &QUERY_OF(request), (size_t)request->limit, &call->arena,
                            &found));

    Pyrometer__V1__SelectTopFunctionsResponse reply =
        PYROMETER__V1__SELECT_TOP_FUNCTIONS_RESPONSE__INIT;
    reply.total = found.total;
    reply.function_count = (int64_t)found.function_count;
    reply.n_functions = found.len;
    reply.functions = message_list(&pyrometer__v1__function__descriptor, found.len, &call->arena);
    if (!reply.functions)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++) {
        reply.functions[i]->name = (char *)found.items[i].name;
        reply.functions[i]->self = found.items[i].self;
        reply.functions[i]->total = found.items[i].total;
    }
    return rpc_reply(call, &reply.base);
}

const struct route select_routes[] = {
    QUERIER_ROUTE("SelectMergeStacktraces", querier__v1__select_merge_stacktraces_request,
                  merge_stacks),
    QUERIER_ROUTE("SelectMergeProfile", querier__v1__select_merge_profile_request, merge_profile),
    QUERIER_ROUTE("SelectSeries", querier__v1__select_series_request, select_series),
    RPC_ROUTE("/pyrometer.v1.ProfileService/SelectTopFunctions", HTTP_LANE_READ,
              pyrometer__v1__select_top_functions_request, top_functions),
    {0},
};
