#include "server/querier_select.h"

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
    {0},
};
