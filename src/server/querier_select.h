// The calls that add up the profiles of one type, selector and range. Pyroscope's service and ours
// answer the same messages, and differ in their arithmetic.
#pragma once

#include "querier/v1/querier.pb-c.h"
#include "server/querier.h"

struct select_call {
    const struct server *server;
    struct rpc_call *rpc;
    bool is_ours; // pyrometer.v1.ProfileService
};

/** The four fields that every request here has. */
struct select_fields {
    const char *profile_type;
    char *const *selector;
    int64_t start_ms, end_ms;
};

#define SELECT_FIELDS(request)                                                                     \
    ((struct select_fields){(request)->profile_typeid, &(request)->label_selector,                 \
                            (request)->start, (request)->end})

#define STRING_LIST(request, field)                                                                \
    ((struct string_list){(const char **)(request)->field, (request)->n_##field})

/** `stacks` may be NULL. */
struct pyro_error *select_query(const struct select_call *call, struct select_fields fields,
                                const Types__V1__StackTraceSelector *stacks, struct query *out);

// querier_merge.c
struct pyro_error *select_stacks(const struct select_call *call,
                                 const Querier__V1__SelectMergeStacktracesRequest *request);
struct pyro_error *select_spans(const struct select_call *call,
                                const Querier__V1__SelectMergeSpanProfileRequest *request);
struct pyro_error *select_profile(const struct select_call *call,
                                  const Querier__V1__SelectMergeProfileRequest *request);
struct pyro_error *select_diff(const struct select_call *call,
                               const Querier__V1__DiffRequest *request);

// querier_series.c
struct pyro_error *reply_timelines(const struct select_call *call, const struct query *query,
                                   struct timeline_options options, double step_seconds);
struct pyro_error *select_series(const struct select_call *call,
                                 const Querier__V1__SelectSeriesRequest *request);
struct pyro_error *select_heatmap(const struct select_call *call,
                                  const Querier__V1__SelectHeatmapRequest *request);
