// A Kubernetes API server, and which of its objects to follow.
#pragma once

#include "discover/config_reader.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

enum kube_role {
    KUBE_POD,
    KUBE_SERVICE,
    KUBE_ENDPOINTS,
    KUBE_ENDPOINT_SLICE,
    KUBE_NODE,
    KUBE_ROLE_COUNT
};

struct kube_selector {
    const char *label, *field;
};

struct kube_discovery {
    enum kube_role role;
    const char *api_server; // with no slash at the end
    struct http_options http;
    struct text_list namespaces; // none: all
    struct kube_selector selectors[KUBE_ROLE_COUNT];
};

/**
 * Checks the `api_server` that was read from `map`. If there is none, takes the address and the
 * credentials that every pod is given.
 */
struct pyro_error *kube_cluster_locate(const struct config_reader *reader,
                                       const struct yaml_node *map, struct kube_discovery *cluster);
