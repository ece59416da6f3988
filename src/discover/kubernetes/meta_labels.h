// The __meta_kubernetes_* labels, named as in Prometheus. They point into the objects, and into the
// list's arena.
#pragma once

#include "discover/kubernetes/roles.h"

#define META "__meta_kubernetes_"

/** Gives the service or the pod of a key, or NULL. It must last as long as the list. */
typedef const json_t *kube_lookup_fn(void *context, uint64_t key);

/** Adds the targets of a pod, a service or a node. Check the list for errors afterwards. */
void kube_add_targets(enum kube_role role, const json_t *object, struct target_list *out);

/** Adds those of Endpoints or of an EndpointSlice, with the labels of its service and its pods. */
void kube_add_endpoint_targets(enum kube_role role, const json_t *object, kube_lookup_fn *lookup,
                               void *context, struct target_list *out);

// The parts that those two share.

/** Puts the namespace, and the name, labels and annotations under META and the role's name. */
void put_object_labels(struct label_set *labels, enum kube_role role, const json_t *object,
                       struct arena *arena);

/** Puts those, and what else holds for a whole pod. */
void put_pod_labels(struct label_set *labels, const json_t *pod, struct arena *arena);

/** `port` may be NULL. */
void put_container_labels(struct label_set *labels, const json_t *container, const json_t *port,
                          struct arena *arena);

/** `port` is a JSON number, or NULL. */
void put_address(struct label_set *labels, const char *host, const json_t *port,
                 struct arena *arena);

/** Returns a JSON number as text, "" for anything else, or NULL when out of memory. */
const char *number_text(const json_t *number, struct arena *arena);
