#include "discover/kubernetes/roles.h"

#include <string.h>

#include "base/hash.h"

const struct kube_role_info kube_roles[KUBE_ROLE_COUNT] = {
    [KUBE_POD] = {"pod", "/api/v1", "pods", true},
    [KUBE_SERVICE] = {"service", "/api/v1", "services", true},
    [KUBE_ENDPOINTS] = {"endpoints", "/api/v1", "endpoints", true},
    [KUBE_ENDPOINT_SLICE] = {"endpointslice", "/apis/discovery.k8s.io/v1", "endpointslices", true},
    [KUBE_NODE] = {"node", "/api/v1", "nodes", false},
};

uint64_t kube_key(enum kube_role role, const char *namespace, const char *name)
{
    return hash_u64(role + hash_bytes(namespace, strlen(namespace))) ^
           hash_bytes(name, strlen(name));
}

json_t *json_at(const json_t *json, const char *path)
{
    for (;;) {
        char key[64] = "";
        size_t len = strcspn(path, ".");
        memcpy(key, path, MIN(len, sizeof key - 1));
        json_t *member = json_object_get(json, key);
        if (!path[len])
            return member;
        json = member;
        path += len + 1;
    }
}

const char *json_text_at(const json_t *json, const char *path)
{
    return json_string_value(json_at(json, path)) ?: "";
}
