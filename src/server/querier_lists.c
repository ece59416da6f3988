// The calls of QuerierService that tell what there is.
#include <ctype.h>
#include <string.h>

#include "profile/profile_type.h"
#include "querier/v1/querier.pb-c.h"
#include "server/querier.h"

// With no range at all, a list covers everything that is stored.
static struct pyro_error *list_query(const struct server *server, const struct rpc_call *call,
                                     int64_t start_ms, int64_t end_ms, struct query *out)
{
    bool has_range = start_ms || end_ms;
    *out = query_for(server, call->http);
    out->start_ms = start_ms;
    out->end_ms = has_range ? end_ms : INT64_MAX;
    return has_range ? check_range(start_ms, end_ms) : NULL;
}

static void set_selectors(struct query *query, char *const *selectors, size_t count)
{
    query->selectors = (const char *const *)selectors;
    query->selector_count = count;
}

// Clients that cannot quote a name in a selector do not send this, and must not be offered one.
static bool can_quote_names(const struct rpc_call *call)
{
    vec_each (header, &call->http->headers)
        if (!strcasecmp(header->name, "accept") &&
            strstr(header->value, "allow-utf8-labelnames=true"))
            return true;
    return false;
}

static bool needs_quotes(const char *name)
{
    for (const char *c = name; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '_')
            return true;
    return isdigit((unsigned char)*name);
}

static void drop_names_that_need_quotes(struct string_list *names)
{
    size_t kept = 0;
    for (size_t i = 0; i < names->len; i++)
        if (!needs_quotes(names->items[i]))
            names->items[kept++] = names->items[i];
    names->len = kept;
}

static struct pyro_error *reply_names(struct rpc_call *call, struct string_list names)
{
    Querier__V1__NamesResponse reply = QUERIER__V1__NAMES_RESPONSE__INIT;
    reply.n_names = names.len;
    reply.names = (char **)names.items;
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *describe_type(const char *id, struct arena *arena,
                                        Types__V1__ProfileType *out)
{
    struct profile_type type;
    TRY(profile_type_parse(id, arena, &type));
    out->id = (char *)id;
    out->name = (char *)type.name;
    out->sample_type = (char *)type.sample_type;
    out->sample_unit = (char *)type.sample_unit;
    out->period_type = (char *)type.period_type;
    out->period_unit = (char *)type.period_unit;
    return NULL;
}

static struct pyro_error *profile_types(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__ProfileTypesRequest *request = message;
    struct query query;
    struct string_list ids;
    TRY(list_query(server, call, request->start, request->end, &query));
    TRY(query_profile_types(server->store, &query, &call->arena, &ids));

    Querier__V1__ProfileTypesResponse reply = QUERIER__V1__PROFILE_TYPES_RESPONSE__INIT;
    reply.n_profile_types = ids.len;
    reply.profile_types = message_list(&types__v1__profile_type__descriptor, ids.len, &call->arena);
    if (!reply.profile_types)
        return error_no_memory();
    for (size_t i = 0; i < ids.len; i++)
        TRY(describe_type(ids.items[i], &call->arena, reply.profile_types[i]));
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *label_names(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__LabelNamesRequest *request = message;
    struct query query;
    struct string_list names;
    TRY(list_query(server, call, request->start, request->end, &query));
    set_selectors(&query, request->matchers, request->n_matchers);
    TRY(query_label_names(server->store, &query, &call->arena, &names));
    if (!can_quote_names(call))
        drop_names_that_need_quotes(&names);
    return reply_names(call, names);
}

static struct pyro_error *label_values(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__LabelValuesRequest *request = message;
    if (!*request->name)
        return error_new(PYRO_ERROR_INVALID, "name is missing; give the name of a label");
    struct query query;
    struct string_list values;
    TRY(list_query(server, call, request->start, request->end, &query));
    set_selectors(&query, request->matchers, request->n_matchers);
    TRY(query_label_values(server->store, &query, request->name, &call->arena, &values));
    return reply_names(call, values);
}

// Names are hidden before the sets are made, so that the sets are still distinct.
static struct pyro_error *find_series(struct store *store, const struct query *query,
                                      struct string_list names, struct rpc_call *call,
                                      struct series_list *out)
{
    if (!can_quote_names(call)) {
        if (!names.len)
            TRY(query_label_names(store, query, &call->arena, &names));
        drop_names_that_need_quotes(&names);
        if (!names.len)
            return NULL;
    }
    return query_series(store, query, names.items, names.len, &call->arena, out);
}

static struct pyro_error *series(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__SeriesRequest *request = message;
    struct query query;
    struct string_list names = {(const char **)request->label_names, request->n_label_names};
    struct series_list found = {0};
    TRY(list_query(server, call, request->start, request->end, &query));
    set_selectors(&query, request->matchers, request->n_matchers);
    TRY(find_series(server->store, &query, names, call, &found));

    Types__V1__Labels **sets =
        message_list(&types__v1__labels__descriptor, found.len, &call->arena);
    if (!sets)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++)
        TRY(label_pairs_of(found.items[i], &call->arena, &sets[i]->n_labels, &sets[i]->labels));
    Querier__V1__SeriesResponse reply = QUERIER__V1__SERIES_RESPONSE__INIT;
    reply.n_labels_set = found.len;
    reply.labels_set = sets;
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *profile_stats(void *context, struct rpc_call *call, const void *message)
{
    (void)message;
    const struct server *server = context;
    struct profile_stats stats;
    TRY(query_profile_stats(server->store, call->http->tenant, &stats));
    Querier__V1__GetProfileStatsResponse reply = QUERIER__V1__GET_PROFILE_STATS_RESPONSE__INIT;
    reply.data_ingested = stats.has_data;
    reply.oldest_profile_time = stats.oldest_ms;
    reply.newest_profile_time = stats.newest_ms;
    return rpc_reply(call, &reply.base);
}

static struct pyro_error *analyze(void *context, struct rpc_call *call, const void *message)
{
    const struct server *server = context;
    const Querier__V1__AnalyzeQueryRequest *request = message;
    struct query query;
    struct query_cost cost;
    TRY(list_query(server, call, request->start, request->end, &query));
    set_selectors(&query, &request->query, 1);
    TRY(query_cost(server->store, &query, &cost));

    Querier__V1__QueryScope scope = QUERIER__V1__QUERY_SCOPE__INIT;
    scope.component_type = (char *)"Storage";
    scope.component_count = 1;
    scope.block_count = cost.bundles;
    scope.series_count = cost.series;
    scope.profile_count = cost.profiles;
    scope.profile_bytes = cost.bytes;
    Querier__V1__QueryImpact impact = QUERIER__V1__QUERY_IMPACT__INIT;
    impact.total_bytes_in_time_range = cost.bytes;
    impact.total_queried_series = cost.series;
    Querier__V1__AnalyzeQueryResponse reply = QUERIER__V1__ANALYZE_QUERY_RESPONSE__INIT;
    reply.n_query_scopes = 1;
    reply.query_scopes = (Querier__V1__QueryScope *[]){&scope};
    reply.query_impact = &impact;
    return rpc_reply(call, &reply.base);
}

const struct route list_routes[] = {
    QUERIER_ROUTE("ProfileTypes", querier__v1__profile_types_request, profile_types),
    QUERIER_ROUTE("LabelNames", querier__v1__label_names_request, label_names),
    QUERIER_ROUTE("LabelValues", querier__v1__label_values_request, label_values),
    QUERIER_ROUTE("Series", querier__v1__series_request, series),
    QUERIER_ROUTE("GetProfileStats", querier__v1__get_profile_stats_request, profile_stats),
    QUERIER_ROUTE("AnalyzeQuery", querier__v1__analyze_query_request, analyze),
    {0},
};
