// The calls that give a merge: as a flame graph, a tree, a call graph, a pprof profile or a diff.
#include "format/pprof.h"
#include "format/tree.h"
#include "server/querier_select.h"

typedef Querier__V1__SelectMergeStacktracesRequest stacks_request;
typedef Querier__V1__SelectMergeStacktracesResponse stacks_reply;

static int64_t nodes_or_default(const struct select_call *call, int64_t max_nodes)
{
    return max_nodes ?: call->server->default_max_nodes ?: FLAME_GRAPH_DEFAULT_NODES;
}

static struct pyro_error *levels_of(const struct flame_graph *graph, struct arena *arena,
                                    size_t *count, Querier__V1__Level ***out)
{
    Querier__V1__Level **levels =
        message_list(&querier__v1__level__descriptor, graph->level_count, arena);
    if (!levels)
        return error_no_memory();
    for (size_t i = 0; i < graph->level_count; i++) {
        levels[i]->n_values = graph->levels[i].len;
        levels[i]->values = graph->levels[i].values;
    }
    *count = graph->level_count;
    *out = levels;
    return NULL;
}

static struct pyro_error *reply_flame_graph(const struct select_call *call,
                                            const struct query *query, int64_t max_nodes)
{
    struct arena *arena = &call->rpc->arena;
    struct flame_graph found;
    TRY(query_flame_graph(call->server->store, query, nodes_or_default(call, max_nodes), arena,
                          &found));
    Querier__V1__FlameGraph graph = QUERIER__V1__FLAME_GRAPH__INIT;
    graph.n_names = found.names.len;
    graph.names = (char **)found.names.items;
    graph.total = found.total;
    graph.max_self = found.max_self;
    TRY(levels_of(&found, arena, &graph.n_levels, &graph.levels));
    stacks_reply reply = QUERIER__V1__SELECT_MERGE_STACKTRACES_RESPONSE__INIT;
    reply.flamegraph = &graph;
    return rpc_reply(call->rpc, &reply.base);
}

static struct pyro_error *reply_tree(const struct select_call *call, const struct query *query,
                                     int64_t max_nodes)
{
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(query_trimmed_tree(call->server->store, query, nodes_or_default(call, max_nodes), &tree));
    // Each node spells out its name, so this form can be far larger than the merge.
    size_t size = 0;
    vec_each (node, &tree.nodes)
        size += intern_len(&tree.names, node->name);
    TRY(query_check_answer_size(query, size));
    AUTO(buf_deinit) struct buf bytes = {0};
    TRY(tree_write(&tree, &bytes));
    stacks_reply reply = QUERIER__V1__SELECT_MERGE_STACKTRACES_RESPONSE__INIT;
    reply.tree = (ProtobufCBinaryData){bytes.len, bytes.data};
    return rpc_reply(call->rpc, &reply.base);
}

static struct pyro_error *reply_dot(const struct select_call *call, const struct query *query,
                                    int64_t max_nodes)
{
    AUTO(buf_deinit) struct buf text = {0};
    TRY(merge_to_dot(call->server->store, query, max_nodes, &text));
    stacks_reply reply = QUERIER__V1__SELECT_MERGE_STACKTRACES_RESPONSE__INIT;
    reply.dot = (char *)buf_str(&text);
    TRY(buf_error(&text));
    return rpc_reply(call->rpc, &reply.base);
}

static struct pyro_error *merge_to_pprof(const struct select_call *call, const struct query *query,
                                         const Types__V1__StackTraceSelector *stacks,
                                         int64_t max_nodes, ProtobufCMessage **out)
{
    struct profile_shape shape = {.max_nodes = max_nodes, .links_source = !call->is_ours};
    if (stacks && stacks->go_pgo) {
        shape.leaf_locations = stacks->go_pgo->keep_locations;
        shape.ignores_leaf_line = stacks->go_pgo->aggregate_callees;
    }
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(query_shaped_profile(call->server->store, query, &shape, &profile));
    AUTO(buf_deinit) struct buf bytes = {0};
    if (profile_sample_count(profile))
        TRY(pprof_write(profile, &bytes));
    profile_destroy(TAKE(profile));
    return message_read_proto(&google__v1__profile__descriptor, bytes.data, bytes.len, SIZE_MAX,
                              &call->rpc->arena, out);
}

static struct pyro_error *reply_pprof(const struct select_call *call, const struct query *query,
                                      const stacks_request *request)
{
    ProtobufCMessage *profile;
    TRY(merge_to_pprof(call, query, request->stack_trace_selector, request->max_nodes, &profile));
    Querier__V1__PprofProfile wrapper = QUERIER__V1__PPROF_PROFILE__INIT;
    wrapper.profile = (Google__V1__Profile *)profile;
    stacks_reply reply = QUERIER__V1__SELECT_MERGE_STACKTRACES_RESPONSE__INIT;
    reply.pprof = &wrapper;
    return rpc_reply(call->rpc, &reply.base);
}

static struct pyro_error *stacks_query(const struct select_call *call,
                                       const stacks_request *request, struct query *out)
{
    TRY(select_query(call, SELECT_FIELDS(request), request->stack_trace_selector, out));
    out->filter.span_ids = STRING_LIST(request, span_selector);
    out->filter.trace_ids = STRING_LIST(request, trace_id_selector);
    out->filter.profile_ids = STRING_LIST(request, profile_id_selector);
    bool is_async = request->async && (request->async->type || *request->async->request_id);
    return is_async ? unimplemented("async") : NULL;
}

struct pyro_error *select_stacks(const struct select_call *call, const stacks_request *request)
{
    struct query query;
    TRY(stacks_query(call, request, &query));
    switch (request->format) {
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_UNSPECIFIED:
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_FLAMEGRAPH:
        return reply_flame_graph(call, &query, request->max_nodes);
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_TREE:
        return reply_tree(call, &query, request->max_nodes);
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_DOT:
        return reply_dot(call, &query, request->max_nodes);
    case QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_PPROF:
        return reply_pprof(call, &query, request);
    default:
        return error_new(PYRO_ERROR_INVALID,
                         "format %d is unknown; give FLAMEGRAPH, TREE, DOT or PPROF",
                         (int)request->format);
    }
}

struct pyro_error *select_spans(const struct select_call *call,
                                const Querier__V1__SelectMergeSpanProfileRequest *request)
{
    struct query query;
    TRY(select_query(call, SELECT_FIELDS(request), NULL, &query));
    query.filter.span_ids = STRING_LIST(request, span_selector);
    return request->format == QUERIER__V1__PROFILE_FORMAT__PROFILE_FORMAT_TREE
               ? reply_tree(call, &query, request->max_nodes)
               : reply_flame_graph(call, &query, request->max_nodes);
}

struct pyro_error *select_profile(const struct select_call *call,
                                  const Querier__V1__SelectMergeProfileRequest *request)
{
    struct query query;
    TRY(select_query(call, SELECT_FIELDS(request), request->stack_trace_selector, &query));
    query.filter.trace_ids = STRING_LIST(request, trace_id_selector);
    query.filter.profile_ids = STRING_LIST(request, profile_id_selector);
    ProtobufCMessage *profile;
    TRY(merge_to_pprof(call, &query, request->stack_trace_selector, request->max_nodes, &profile));
    return rpc_reply(call->rpc, profile);
}

static struct pyro_error *side_query(const struct select_call *call, const stacks_request *side,
                                     struct query *out)
{
    TRY(query_check_max_nodes(side->max_nodes));
    return stacks_query(call, side, out);
}

struct pyro_error *select_diff(const struct select_call *call,
                               const Querier__V1__DiffRequest *request)
{
    if (!request->left || !request->right)
        return error_new(PYRO_ERROR_INVALID, "a diff needs both left and right");
    struct query left, right;
    TRY(error_wrap(side_query(call, request->left, &left), "left"));
    TRY(error_wrap(side_query(call, request->right, &right), "right"));
    int64_t max_nodes = MAX(request->left->max_nodes, request->right->max_nodes);
    struct flame_graph found;
    TRY(query_flame_diff(call->server->store, &left, &right, nodes_or_default(call, max_nodes),
                         &call->rpc->arena, &found));

    Querier__V1__FlameGraphDiff graph = QUERIER__V1__FLAME_GRAPH_DIFF__INIT;
    graph.n_names = found.names.len;
    graph.names = (char **)found.names.items;
    graph.total = found.total;
    graph.max_self = found.max_self;
    graph.leftticks = found.left_total;
    graph.rightticks = found.right_total;
    TRY(levels_of(&found, &call->rpc->arena, &graph.n_levels, &graph.levels));
    Querier__V1__DiffResponse reply = QUERIER__V1__DIFF_RESPONSE__INIT;
    reply.flamegraph = &graph;
    return rpc_reply(call->rpc, &reply.base);
}
