// Counts what a merge would read, from the catalog alone.
#include "query/scan.h"

struct counter {
    struct query_cost cost;
    struct map *segments;
};

static struct pyro_error *count_series(void *context, struct series_labels labels)
{
    (void)labels;
    ((struct counter *)context)->cost.series++;
    return NULL;
}

static struct pyro_error *count_profile(void *context, const struct catalog_profile *profile)
{
    struct counter *counter = context;
    counter->cost.profiles++;
    counter->cost.bytes += profile->place.len;
    return map_put(counter->segments, profile->place.segment) ? NULL : error_no_memory();
}

struct pyro_error *query_cost(struct store *store, const struct query *query,
                              struct query_cost *out)
{
    AUTO(map_deinit) struct map segments = {0};
    struct counter counter = {.segments = &segments};
    TRY(query_scan(store, query, &(struct visitor){count_series, count_profile, &counter}));
    *out = counter.cost;
    out->segments = segments.len;
    return NULL;
}
