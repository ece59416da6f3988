// The kinds of Kubernetes objects that discovery reads.
#pragma once

#include <jansson.h>

#include "discover/kubernetes/cluster.h"

struct kube_role_info {
    const char *name; // in the configuration
    const char *api, *resource;
    bool is_namespaced;
};

extern const struct kube_role_info kube_roles[KUBE_ROLE_COUNT];

/** Whether the targets of a role also get the labels of their services and pods. */
static inline bool kube_role_is_joined(enum kube_role role)
{
    return role == KUBE_ENDPOINTS || role == KUBE_ENDPOINT_SLICE;
}

/** Whether discovery in `role` reads objects of the kind `other`. */
static inline bool kube_role_needs(enum kube_role role, enum kube_role other)
{
    return role == other ||
           (kube_role_is_joined(role) && (other == KUBE_POD || other == KUBE_SERVICE));
}

/** Returns the hash by which an object is known. */
uint64_t kube_key(enum kube_role role, const char *namespace, const char *name);

/** Follows a path such as "metadata.name". NULL if it leads nowhere, or `json` is NULL. */
json_t *json_at(const json_t *json, const char *path);

/** Returns the string at a path, or "". */
const char *json_text_at(const json_t *json, const char *path);

/** Loops over the array at a path, if there is one. */
#define json_each(item, json, path)                                                                \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (const json_t *item##_array = json_at(json, path), *item;                              \
             (item = json_array_get(item##_array, item##_index)); item##_index++)
