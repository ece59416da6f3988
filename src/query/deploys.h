// Finds when a service began to run other code, from its stored labels. Nothing more is stored.
#pragma once

#include "query/query.h"

struct deploy {
    int64_t time_ms;   // of the first profile
    const char *label; // a version label, or LABEL_BUILD_ID
    const char *from, *to;
};

struct deploy_list {
    struct deploy *items; // in order of time
    size_t len;
};

/** Lists those in the query's range. There are none unless its selector names one service. */
struct pyro_error *query_deploys(struct store *store, const struct query *query,
                                 struct arena *arena, struct deploy_list *out);
