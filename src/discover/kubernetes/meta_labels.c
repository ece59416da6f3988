#include "discover/kubernetes/meta_labels.h"

#include <ctype.h>
#include <string.h>

const char *number_text(const json_t *number, struct arena *arena)
{
    if (!json_is_integer(number))
        return "";
    return arena_printf(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(number));
}

void put_address(struct label_set *labels, const char *host, const json_t *port,
                 struct arena *arena)
{
    bool is_v6 = strchr(host, ':');
    const char *number = number_text(port, arena);
    label_set_put(labels, LABEL_ADDRESS,
                  number ? arena_printf(arena, "%s%s%s%s%s", is_v6 ? "[" : "", host,
                                        is_v6 ? "]" : "", *number ? ":" : "", number)
                         : NULL);
}

static const char *meta_name(struct arena *arena, enum kube_role role, const char *part,
                             const char *key)
{
    char *name = arena_printf(arena, META "%s_%s%s", kube_roles[role].name, part, key);
    for (char *c = name; c && *c; c++)
        if ((unsigned char)*c >= 0x80 || !isalnum((unsigned char)*c))
            *c = '_';
    return name;
}

static void put_map(struct label_set *labels, enum kube_role role, json_t *map, const char *part,
                    const char *present_part, struct arena *arena)
{
    for (void *at = json_object_iter(map); at; at = json_object_iter_next(map, at)) {
        const char *key = json_object_iter_key(at);
        label_set_put(labels, meta_name(arena, role, part, key),
                      json_string_value(json_object_iter_value(at)) ?: "");
        label_set_put(labels, meta_name(arena, role, present_part, key), "true");
    }
}

void put_object_labels(struct label_set *labels, enum kube_role role, const json_t *object,
                       struct arena *arena)
{
    label_set_put(labels, META "namespace", json_text_at(object, "metadata.namespace"));
    label_set_put(labels, meta_name(arena, role, "name", ""),
                  json_text_at(object, "metadata.name"));
    put_map(labels, role, json_at(object, "metadata.labels"), "label_", "labelpresent_", arena);
    put_map(labels, role, json_at(object, "metadata.annotations"), "annotation_",
            "annotationpresent_", arena);
}

static const char *readiness_of(const json_t *pod)
{
    json_each (condition, pod, "status.conditions") {
        const char *status = json_text_at(condition, "status");
        if (!strcmp(json_text_at(condition, "type"), "Ready") && strcmp(status, "Unknown") != 0)
            return strcmp(status, "True") ? "false" : "true";
    }
    return "unknown";
}

void put_pod_labels(struct label_set *labels, const json_t *pod, struct arena *arena)
{
    put_object_labels(labels, KUBE_POD, pod, arena);
    label_set_put(labels, META "pod_uid", json_text_at(pod, "metadata.uid"));
    label_set_put(labels, META "pod_node_name", json_text_at(pod, "spec.nodeName"));
    label_set_put(labels, META "pod_ip", json_text_at(pod, "status.podIP"));
    label_set_put(labels, META "pod_host_ip", json_text_at(pod, "status.hostIP"));
    label_set_put(labels, META "pod_phase", json_text_at(pod, "status.phase"));
    label_set_put(labels, META "pod_ready", readiness_of(pod));
    json_each (owner, pod, "metadata.ownerReferences") {
        if (json_is_true(json_at(owner, "controller"))) {
            label_set_put(labels, META "pod_controller_kind", json_text_at(owner, "kind"));
            label_set_put(labels, META "pod_controller_name", json_text_at(owner, "name"));
        }
    }
}

void put_container_labels(struct label_set *labels, const json_t *container, const json_t *port,
                          struct arena *arena)
{
    label_set_put(labels, META "pod_container_name", json_text_at(container, "name"));
    label_set_put(labels, META "pod_container_image", json_text_at(container, "image"));
    label_set_put(labels, META "pod_container_port_name", json_text_at(port, "name"));
    label_set_put(labels, META "pod_container_port_protocol", json_text_at(port, "protocol"));
    label_set_put(labels, META "pod_container_port_number",
                  number_text(json_at(port, "containerPort"), arena));
}

static const char *container_id(const json_t *pod, const json_t *container, bool is_init)
{
    json_each (status, pod, is_init ? "status.initContainerStatuses" : "status.containerStatuses")
        if (!strcmp(json_text_at(status, "name"), json_text_at(container, "name")))
            return json_text_at(status, "containerID");
    return "";
}

// A container with no ports is one target without a port, for a rule to give it one.
static void add_containers(const json_t *pod, bool is_init, struct label_set *common,
                           struct target_list *out)
{
    label_set_put(common, META "pod_container_init", is_init ? "true" : "false");
    json_each (container, pod, is_init ? "spec.initContainers" : "spec.containers") {
        label_set_put(common, META "pod_container_id", container_id(pod, container, is_init));
        const json_t *ports = json_at(container, "ports");
        for (size_t i = 0; i == 0 || i < json_array_size(ports); i++) {
            const json_t *port = json_array_get(ports, i);
            struct label_set *target = target_list_add(out, common);
            put_container_labels(target, container, port, &out->arena);
            put_address(target, json_text_at(pod, "status.podIP"), json_at(port, "containerPort"),
                        &out->arena);
        }
    }
}

static void add_pod(const json_t *pod, struct label_set *common, struct target_list *out)
{
    if (!*json_text_at(pod, "status.podIP"))
        return;
    put_pod_labels(common, pod, &out->arena);
    add_containers(pod, true, common, out);
    add_containers(pod, false, common, out);
}

static void add_service(const json_t *service, struct label_set *common, struct target_list *out)
{
    put_object_labels(common, KUBE_SERVICE, service, &out->arena);
    label_set_put(common, META "service_type", json_text_at(service, "spec.type"));
    label_set_put(common, META "service_cluster_ip", json_text_at(service, "spec.clusterIP"));
    label_set_put(common, META "service_external_name", json_text_at(service, "spec.externalName"));
    const char *host =
        arena_printf(&out->arena, "%s.%s.svc", json_text_at(service, "metadata.name"),
                     json_text_at(service, "metadata.namespace"));
    common->is_out_of_memory |= !host;
    json_each (port, service, "spec.ports") {
        struct label_set *target = target_list_add(out, common);
        put_address(target, host ?: "", json_at(port, "port"), &out->arena);
        label_set_put(target, META "service_port_name", json_text_at(port, "name"));
        label_set_put(target, META "service_port_protocol", json_text_at(port, "protocol"));
        label_set_put(target, META "service_port_number",
                      number_text(json_at(port, "port"), &out->arena));
    }
}

static void add_node(const json_t *node, struct label_set *common, struct target_list *out)
{
    static const char *const preferred[] = {
        META "node_address_InternalIP", META "node_address_InternalDNS",
        META "node_address_ExternalIP", META "node_address_ExternalDNS",
        META "node_address_Hostname"};
    put_object_labels(common, KUBE_NODE, node, &out->arena);
    label_set_put(common, META "node_provider_id", json_text_at(node, "spec.providerID"));
    label_set_put(common, "instance", json_text_at(node, "metadata.name"));
    json_each (address, node, "status.addresses") {
        const char *name =
            meta_name(&out->arena, KUBE_NODE, "address_", json_text_at(address, "type"));
        if (!name || !*label_set_get(common, name))
            label_set_put(common, name, json_text_at(address, "address"));
    }
    for (size_t i = 0; i < ARRAY_LEN(preferred); i++) {
        const char *host = label_set_get(common, preferred[i]);
        if (*host) {
            put_address(target_list_add(out, common), host,
                        json_at(node, "status.daemonEndpoints.kubeletEndpoint.Port"), &out->arena);
            return;
        }
    }
}

void kube_add_targets(enum kube_role role, const json_t *object, struct target_list *out)
{
    AUTO(label_set_deinit) struct label_set common = {0};
    if (role == KUBE_POD)
        add_pod(object, &common, out);
    else if (role == KUBE_SERVICE)
        add_service(object, &common, out);
    else
        add_node(object, &common, out);
}
