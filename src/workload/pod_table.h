// The pods of one node, and the latest that have gone, as samples outlast them.
// A zeroed table is empty and ready. Threads: one at a time.
#pragma once

#include <jansson.h>

#include "discover/label_set.h"
#include "workload/placement.h"

struct pod_table {
    VEC(struct pod *) pods; // the oldest first
};

enum pod_match {
    POD_UNKNOWN,
    POD_WITHOUT_CONTAINER, // the API server has not heard of that container, or never will
    POD_AND_CONTAINER,
};

/** Takes a change from a mirror. `object` is NULL for a pod that is gone. */
struct pyro_error *pod_table_update(struct pod_table *table, uint64_t key, const json_t *object);

/** Adds the __meta_kubernetes_* labels of a process, with copies of their text in `arena`. */
enum pod_match pod_table_describe(const struct pod_table *table, const struct placement *placement,
                                  struct label_set *labels, struct arena *arena);

void pod_table_deinit(struct pod_table *table);
