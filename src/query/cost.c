// Counts what a merge would read without roll-ups.
#include "query/label_groups.h"
#include "query/scan.h"

struct counter {
    struct query_cost cost;
    struct label_groups series;
    struct map bundles;
};

static void counter_deinit(struct counter *counter)
{
    label_groups_deinit(&counter->series);
    map_deinit(&counter->bundles);
}

static struct pyro_error *count_series(void *context, struct series_labels labels,
                                       struct series_tag *tag)
{
    return label_groups_add(&((struct counter *)context)->series, labels, &tag->series);
}

static struct pyro_error *count_profile(void *context, const struct stored_profile *profile,
                                        struct series_tag tag)
{
    (void)tag;
    struct counter *counter = context;
    counter->cost.profiles++;
    counter->cost.bytes += profile->len;
    return map_put(&counter->bundles, profile->bundle) ? NULL : error_no_memory();
}

struct pyro_error *query_cost(struct store *store, const struct query *query,
                              struct query_cost *out)
{
    AUTO(counter_deinit) struct counter counter = {.series.keeps_all = true};
    TRY(query_scan(store, query, &(struct visitor){count_series, count_profile, &counter}));
    *out = counter.cost;
    out->series = intern_count(&counter.series.packed);
    out->bundles = counter.bundles.len;
    return NULL;
}
