// Gives each process its service and its other labels, or drops it. docs/whole-machine.md lists
// them. Threads: any.
#pragma once

#include "discover/kubernetes/cluster.h"
#include "workload/facts.h"

/** Marks labels that wait for a pod. Its value is the time, on the monotonic clock, to give up. */
#define LABEL_WAIT_UNTIL "__wait_until__"

/** The service of what belongs to no process that we can see, and of what was lost. */
#define SERVICE_UNKNOWN "unknown"

/** What these point to must outlive the labeller. */
struct labeller_options {
    const char *service; // of all processes; or NULL
    const char *node;    // whose pods to follow; or NULL
    struct kube_discovery cluster;
    bool only_services;
    relabel_rules rules;
    const struct log *log;
};

struct labeller;

struct pyro_error *labeller_create(const struct labeller_options *options, struct labeller **out);
void labeller_destroy(struct labeller *labeller);
DEFINE_RELEASE(labeller_release, struct labeller, labeller_destroy)

/**
 * Fills an empty set, whose text is in `facts` and `arena`. It stays empty for a process that is
 * dropped. Until a while after `seen_ns`, when the process was first seen in its container, the
 * labels may be unfinished and hold LABEL_WAIT_UNTIL: see workload/late_labels.h.
 */
struct pyro_error *labeller_label(struct labeller *labeller, const struct process_facts *facts,
                                  pid_t pid, int64_t seen_ns, struct label_set *labels,
                                  struct arena *arena);

/** Tries again to finish such labels. Unless `may_wait`, it does so with what is known. */
struct pyro_error *labeller_finish(struct labeller *labeller, bool may_wait,
                                   struct label_set *labels, struct arena *arena);
