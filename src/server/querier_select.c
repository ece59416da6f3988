#include "server/querier_select.h"

#include "pyrometer/v1/profile_service.pb-c.h"

struct pyro_error *select_query(const struct select_call *call, struct select_fields fields,
                                const Types__V1__StackTraceSelector *stacks, struct query *out)
{
    *out = query_for(call->server, call->rpc->http);
    out->profile_type = fields.profile_type;
    out->selectors = (const char *const *)fields.selector;
    out->selector_count = 1;
    out->start_ms = fields.start_ms;
    out->end_ms = fields.end_ms;
    out->arithmetic = call->is_ours ? QUERY_AVERAGE_IN_USE : QUERY_SUM;
    if (stacks && !stacks->go_pgo) {
        struct string_list *site = &out->filter.call_site;
        site->items = arena_array(&call->rpc->arena, const char *, stacks->n_call_site);
        if (!site->items)
            return error_no_memory();
        for (; site->len < stacks->n_call_site; site->len++)
            site->items[site->len] = stacks->call_site[site->len]->name;
    }
    return check_range(fields.start_ms, fields.end_ms);
}

static struct pyro_error *select_top(const struct select_call *call,
                                     const Pyrometer__V1__SelectTopFunctionsRequest *request)
{
    struct query query;
    TRY(select_query(call, SELECT_FIELDS(request), NULL, &query));
    if (request->limit < 0)
        return error_new(PYRO_ERROR_INVALID, "limit is negative; give 0 for every function");
    struct top_functions found;
    TRY(query_top_functions(call->server->store, &query, (size_t)request->limit, &call->rpc->arena,
                            &found));

    Pyrometer__V1__SelectTopFunctionsResponse reply =
        PYROMETER__V1__SELECT_TOP_FUNCTIONS_RESPONSE__INIT;
    reply.averaged = query_averages_over_time(&query);
    reply.total = found.total;
    reply.function_count = (int64_t)found.function_count;
    reply.n_functions = found.len;
    reply.functions =
        message_list(&pyrometer__v1__function__descriptor, found.len, &call->rpc->arena);
    if (!reply.functions)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++) {
        reply.functions[i]->name = (char *)found.items[i].name;
        reply.functions[i]->self = found.items[i].self;
        reply.functions[i]->total = found.items[i].total;
    }
    return rpc_reply(call->rpc, &reply.base);
}

#define DEFINE_METHOD(name, select, is_ours)                                                       \
    static struct pyro_error *name(void *server, struct rpc_call *rpc, const void *request)        \
    {                                                                                              \
        return select(&(struct select_call){server, rpc, is_ours}, request);                       \
    }

DEFINE_METHOD(querier_stacks, select_stacks, false)
DEFINE_METHOD(querier_spans, select_spans, false)
DEFINE_METHOD(querier_profile, select_profile, false)
DEFINE_METHOD(querier_diff, select_diff, false)
DEFINE_METHOD(querier_series, select_series, false)
DEFINE_METHOD(querier_heatmap, select_heatmap, false)
DEFINE_METHOD(our_stacks, select_stacks, true)
DEFINE_METHOD(our_profile, select_profile, true)
DEFINE_METHOD(our_series, select_series, true)
DEFINE_METHOD(our_top, select_top, true)

#define OUR_ROUTE(method, request_type, run)                                                       \
    RPC_ROUTE("/pyrometer.v1.ProfileService/" method, HTTP_LANE_READ, request_type, run)

const struct route select_routes[] = {
    QUERIER_ROUTE("SelectMergeStacktraces", querier__v1__select_merge_stacktraces_request,
                  querier_stacks),
    QUERIER_ROUTE("SelectMergeSpanProfile", querier__v1__select_merge_span_profile_request,
                  querier_spans),
    QUERIER_ROUTE("SelectMergeProfile", querier__v1__select_merge_profile_request, querier_profile),
    QUERIER_ROUTE("Diff", querier__v1__diff_request, querier_diff),
    QUERIER_ROUTE("SelectSeries", querier__v1__select_series_request, querier_series),
    QUERIER_ROUTE("SelectHeatmap", querier__v1__select_heatmap_request, querier_heatmap),
    OUR_ROUTE("SelectMergeStacktraces", querier__v1__select_merge_stacktraces_request, our_stacks),
    OUR_ROUTE("SelectMergeProfile", querier__v1__select_merge_profile_request, our_profile),
    OUR_ROUTE("SelectSeries", querier__v1__select_series_request, our_series),
    OUR_ROUTE("SelectTopFunctions", pyrometer__v1__select_top_functions_request, our_top),
    {0},
};
