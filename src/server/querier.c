#include "server/querier.h"

#include "base/clock.h"
#include "format/dot.h"
#include "profile/profile_type.h"

enum {
    DEFAULT_DOT_NODES = 100
};

struct query query_for(const struct server *server, const struct http_request *request)
{
    return (struct query){.tenant = request->tenant,
                          .warnings = request->warnings,
                          .limits = {.started_ns = clock_monotonic_ns(),
                                     .timeout_ns = server->query_timeout_ns,
                                     .client_deadline_ns = request->deadline_ns,
                                     .memory_bytes = server->query_memory_bytes,
                                     .is_abandoned = &request->abandoned}};
}

struct pyro_error *merge_to_dot(struct store *store, const struct query *query, int64_t max_nodes,
                                struct buf *out)
{
    TRY(query_check_max_nodes(max_nodes));
    AUTO(call_tree_deinit) struct call_tree tree = {0};
    TRY(query_call_tree(store, query, &tree));
    if (!tree.nodes.items[CALL_TREE_ROOT].total)
        return NULL;
    AUTO(arena_deinit) struct arena scratch = {0};
    struct profile_type type;
    TRY(profile_type_parse(query->profile_type, &scratch, &type));
    struct dot_options options = {type.sample_type, type.sample_unit,
                                  (size_t)max_nodes ?: DEFAULT_DOT_NODES};
    return dot_write(&tree, &options, out);
}

struct pyro_error *check_range(int64_t start_ms, int64_t end_ms)
{
    if (start_ms < 0 || end_ms <= 0)
        return error_new(PYRO_ERROR_INVALID,
                         "the time range needs an end, and a start that is not before 1970");
    if (start_ms > end_ms)
        return error_new(PYRO_ERROR_INVALID, "the time range starts after its end");
    return NULL;
}

struct pyro_error *unimplemented(const char *what)
{
    return error_new(PYRO_ERROR_UNSUPPORTED, "%s is not implemented; leave it out", what);
}

struct pyro_error *label_pairs_of(struct series_labels labels, struct arena *arena, size_t *count,
                                  Types__V1__LabelPair ***out)
{
    Types__V1__LabelPair **pairs =
        message_list(&types__v1__label_pair__descriptor, labels.len, arena);
    if (!pairs)
        return error_no_memory();
    for (size_t i = 0; i < labels.len; i++) {
        pairs[i]->name = (char *)labels.items[i].name;
        pairs[i]->value = (char *)labels.items[i].value;
    }
    *count = labels.len;
    *out = pairs;
    return NULL;
}
