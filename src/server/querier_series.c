// The calls that give values over time.
#include <math.h>
#include <string.h>

#include "query/heatmap.h"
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
        return error_advise(unimplemented("EXEMPLAR_TYPE_SPAN in SelectSeries"),
                            "SelectHeatmap has it");
    if ((unsigned)request->exemplar_type > TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_SPAN)
        return error_new(PYRO_ERROR_INVALID, "exemplar_type %d is unknown; give NONE or INDIVIDUAL",
                         (int)request->exemplar_type);
    return NULL;
}

static struct pyro_error *describe_exemplars(const struct exemplar *exemplars, size_t count,
                                             struct arena *arena, Types__V1__Exemplar ***out)
{
    *out = message_list(&types__v1__exemplar__descriptor, count, arena);
    if (!*out)
        return error_no_memory();
    for (size_t i = 0; i < count; i++) {
        const struct exemplar *exemplar = &exemplars[i];
        Types__V1__Exemplar *message = (*out)[i];
        message->timestamp = exemplar->time_ms;
        message->profile_id = (char *)exemplar->profile_id;
        message->span_id = (char *)(exemplar->span_id ?: "");
        message->trace_id = (char *)(exemplar->trace_id ?: "");
        message->value = exemplar->value;
        TRY(label_pairs_of(exemplar->labels, arena, &message->n_labels, &message->labels));
    }
    return NULL;
}

// Pyroscope gives the labels in the order of group_by, so clients may read them by position.
static void order_as_asked(Types__V1__LabelPair **labels, size_t count,
                           const struct timeline_options *options)
{
    size_t placed = 0;
    for (size_t name = 0; name < options->group_by_count; name++) {
        for (size_t i = placed; i < count; i++) {
            Types__V1__LabelPair *label = labels[i];
            if (!strcmp(label->name, options->group_by[name])) {
                labels[i] = labels[placed];
                labels[placed++] = label;
            }
        }
    }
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
        message->n_exemplars = point->exemplar != NULL;
        if (point->exemplar)
            TRY(describe_exemplars(point->exemplar, 1, arena, &message->exemplars));
    }
    return label_pairs_of(timeline->labels, arena, &out->n_labels, &out->labels);
}

struct pyro_error *reply_timelines(const struct select_call *call, const struct query *query,
                                   struct timeline_options options, double step_seconds)
{
    struct arena *arena = &call->rpc->arena;
    TRY(read_step(step_seconds, &options.step_ms));
    struct timeline_list found;
    TRY(query_timelines(call->server->store, query, &options, arena, &found));

    Querier__V1__SelectSeriesResponse reply = QUERIER__V1__SELECT_SERIES_RESPONSE__INIT;
    reply.n_series = found.len;
    reply.series = message_list(&types__v1__series__descriptor, found.len, arena);
    if (!reply.series)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++) {
        Types__V1__Series *series = reply.series[i];
        TRY(describe_timeline(&found.items[i], options.divides_by_profiles, arena, series));
        order_as_asked(series->labels, series->n_labels, &options);
    }
    return rpc_reply(call->rpc, &reply.base);
}

struct pyro_error *select_series(const struct select_call *call,
                                 const Querier__V1__SelectSeriesRequest *request)
{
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
    return reply_timelines(call, &query, options, request->step);
}

static struct pyro_error *check_heatmap_request(const Querier__V1__SelectHeatmapRequest *request,
                                                bool of_spans, bool with_exemplars)
{
    if (!of_spans &&
        request->query_type != QUERIER__V1__HEATMAP_QUERY_TYPE__HEATMAP_QUERY_TYPE_INDIVIDUAL)
        return error_new(PYRO_ERROR_INVALID, "query_type must be INDIVIDUAL or SPAN");
    Types__V1__ExemplarType fitting = of_spans ? TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_SPAN
                                               : TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_INDIVIDUAL;
    if (with_exemplars && request->exemplar_type != fitting)
        return error_new(PYRO_ERROR_INVALID,
                         "exemplar_type must be NONE or the same as query_type");
    return NULL;
}

static struct pyro_error *describe_heatmap(const struct heatmap *heatmap, double *floors,
                                           struct arena *arena, Types__V1__HeatmapSeries *out)
{
    out->n_slots = heatmap->slot_count;
    out->slots = message_list(&types__v1__heatmap_slot__descriptor, out->n_slots, arena);
    if (!out->slots)
        return error_no_memory();
    for (size_t i = 0; i < out->n_slots; i++) {
        struct heat_slot *slot = &heatmap->slots[i];
        Types__V1__HeatmapSlot *message = out->slots[i];
        message->timestamp = slot->time_ms;
        message->n_y_min = message->n_counts = HEATMAP_BUCKETS;
        message->y_min = floors;
        message->counts = slot->counts;
        message->n_exemplars = slot->exemplar_count;
        TRY(describe_exemplars(slot->exemplars, slot->exemplar_count, arena, &message->exemplars));
    }
    return label_pairs_of(heatmap->labels, arena, &out->n_labels, &out->labels);
}

struct pyro_error *select_heatmap(const struct select_call *call,
                                  const Querier__V1__SelectHeatmapRequest *request)
{
    struct arena *arena = &call->rpc->arena;
    struct query query;
    TRY(select_query(call, SELECT_FIELDS(request), NULL, &query));
    struct timeline_options options = {
        .group_by = (const char *const *)request->group_by,
        .group_by_count = request->n_group_by,
        .limit = MAX(request->limit, 0),
        .with_exemplars =
            (unsigned)request->exemplar_type > TYPES__V1__EXEMPLAR_TYPE__EXEMPLAR_TYPE_NONE,
    };
    bool of_spans = request->query_type == QUERIER__V1__HEATMAP_QUERY_TYPE__HEATMAP_QUERY_TYPE_SPAN;
    TRY(check_heatmap_request(request, of_spans, options.with_exemplars));
    TRY(read_step(request->step, &options.step_ms));
    struct heatmap_list found;
    TRY(query_heatmaps(call->server->store, &query, &options, of_spans, arena, &found));

    Querier__V1__SelectHeatmapResponse reply = QUERIER__V1__SELECT_HEATMAP_RESPONSE__INIT;
    reply.n_series = found.len;
    reply.series = message_list(&types__v1__heatmap_series__descriptor, found.len, arena);
    if (!reply.series)
        return error_no_memory();
    for (size_t i = 0; i < found.len; i++) {
        Types__V1__HeatmapSeries *series = reply.series[i];
        TRY(describe_heatmap(&found.items[i], found.floors, arena, series));
        order_as_asked(series->labels, series->n_labels, &options);
    }
    return rpc_reply(call->rpc, &reply.base);
}
