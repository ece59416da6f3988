// Keeps a table of one node's pods up to date, on a thread of its own. While the API server is
// away, the pods stay as they were.
#pragma once

#include "discover/kubernetes/cluster.h"
#include "workload/pod_table.h"

struct pod_watch;

/** What `cluster` points to, and `log`, must outlive the watch. */
struct pyro_error *pod_watch_start(const struct kube_discovery *cluster, const char *node,
                                   const struct log *log, struct pod_watch **out);

/** Accepts NULL. */
void pod_watch_stop(struct pod_watch *pods);

/** As pod_table_describe(). Threads: any. */
enum pod_match pod_watch_describe(struct pod_watch *pods, const struct placement *placement,
                                  struct label_set *labels, struct arena *arena);
