// The points of a query's timelines while they are being added up.
#pragma once

#include "query/label_groups.h"
#include "query/meter.h"

struct grouped_point {
    struct timeline_point point;
    uint32_t group;
};

/** Set the first four fields of a zeroed one. */
struct points {
    int64_t start_ms, step_ms;
    struct meter *meter;
    bool ranks_by_means;
    VEC(struct grouped_point) all;
    VEC(struct map) of_groups; // from a point's time to its index in `all`, plus one
    size_t last;               // the same of the point that was given last, or 0
};

void points_deinit(struct points *points);

/** Refuses a step under 1 ms. Gives the query for the profiles that fall into some point. */
struct pyro_error *query_of_points(const struct query *query, int64_t step_ms, struct query *out);

/** Returns the time of the point that an instant in that query's range falls into. */
int64_t points_time_of(const struct points *points, int64_t time_ms);

/** Gives that point of a group, adding it if it is new. It is valid until the next call. */
struct pyro_error *points_at(struct points *points, uint32_t group, int64_t time_ms,
                             struct timeline_point **out);

/** Gives a timeline for each group that has points, in the order of timeline_list. */
struct pyro_error *points_finish(struct points *points, const struct label_groups *groups,
                                 struct arena *arena, struct timeline_list *out);
