// The calls that give values over time.
#include <math.h>

#include "server/querier_select.h"

#define MAX_STEP_SECONDS 1e12

static struct pyro_error *read_step(double seconds, int64_t *step_ms)
{
    if (!(seconds >= 0.001 && seconds <= MAX_STEP_SECONDS))
        return error_new(PYRO_ERROR_INVALID, "step must be from 0.001 to %g seconds",
                         MAX_STEP_SECONDS);
    *step_ms = llround(seconds * 1000);
    return NULL;
}

static struct pyro_error *check_series_request(const Querier__V1__SelectSeriesRequest *request)
{
    if ((unsigned)request->aggregation >
        TYPES__V1__TIME_SERIES_AGGREGATION_TYPE__TIME_SERIES_AGGREGATION_TYPE_AVERAGE)
        return error_new(PYRO_ERROR_INVALID, "aggregation %d is unknown; give SUM or AVERAGE",
                         (int)request->aggregation);
    if (request->exemplar_type == TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_SPAN)
        return unimplemented("EXEMPLAR_TYPE_SPAN in SelectSeries");
    if ((unsigned)request->exemplar_type > TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_SPAN)
        return error_new(PYRO_ERROR_INVALID, "exemplar_type %d is unknown; give NONE or INDIVIDUAL",
                         (int)request->exemplar_type);
    return NULL;
}

static struct pyro_error *describe_exemplar(const struct exemplar *exemplar, struct arena *arena,
                                            size_t *count, Types__V1__Exemplar ***out)
{
    if (!exemplar)
        return NULL;
    *out = message_list(&types__v1__exemplar__descriptor, 1, arena);
    if (!*out)
        return error_no_memory();
    *count = 1;
    Types__V1__Exemplar *message = **out;
    message->timestamp = exemplar->time_ms;
    message->profile_id = (char *)exemplar->profile_id;
    message->value = exemplar->value;
    return label_pairs_of(exemplar->labels, arena, &message->n_labels, &message->labels);
}

static struct pyro_error *describe_timeline(const struct timeline *timeline, bool is_per_profile,
                                            struct arena *arena, Types__V1__Series *out)
{
    out->n_points = timeline->point_count;
    out->points = message_list(&types__v1__point__descriptor, out->n_points, arena);
    if (!out->points)
        return error_no_memory();
    for (size_t i = 0; i < out->n_points; i++) {
        const struct timeline_point *point = &timeline->points[i];
        Types__V1__Point *message = out->points[i];
        message->value = is_per_profile ? point_mean(point) : (double)point->value;
        message->timestamp = point->time_ms;
        TRY(describe_exemplar(point->exemplar, arena, &message->n_exemplars, &message->exemplars));
    }
    return label_pairs_of(timeline->labels, arena, &out->n_labels, &out->labels);
}

struct pyro_error *select_series(const struct select_call *call,
                                 const Querier__V1__SelectSeriesRequest *request)
{
    struct arena *arena = &call->rpc->arena;
    struct query query;
    TRY(select_query(call, SELECT_FIELDS(request), request->stack_trace_selector, &query));
    TRY(check_series_request(request));
    struct timeline_options options = {
        .group_by = (const char *const *)request->group_by,
        .group_by_count = request->n_group_by,
        .limit = MAX(request->limit, 0),
        .with_exemplars =
            request->exemplar_type == TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_INDIVIDUAL,
        .divides_by_profiles = request->aggregation != 0,
    };
    TRY(read_step(request->step, &options.step_ms));
    struct timeline_list found;
    TRY(query_timelines(call->server->store, &query, &options, arena, &found));

    Querier__V1__SelectSeriesResponse reply = QUERIER__V1__SELECT_SERIES_RESPONSE__INIT;
    reply.n_series = found.len;
    reply.series = message_list(&types__v1__series__descriptor, found.len, arena);
    if (!reply.series)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++)
        TRY(describe_timeline(&found.items[i], options.divides_by_profiles, arena,
                              reply.series[i]));
    return rpc_reply(call->rpc, &reply.base);
}
