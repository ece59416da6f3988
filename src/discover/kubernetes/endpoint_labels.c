// The targets of Endpoints and EndpointSlices: each address with each port.
#include <string.h>

#include "discover/kubernetes/meta_labels.h"

struct joiner {
    kube_lookup_fn *lookup;
    void *context;
    const char *namespace;
    struct label_set common; // of the object and its service
    struct target_list *out;
};

/** One address, with the labels that its ports share. */
struct endpoint {
    const char *ip;
    const json_t *pod; // or NULL
    struct label_set labels;
};

static void endpoint_deinit(struct endpoint *endpoint)
{
    label_set_deinit(&endpoint->labels);
}

static struct endpoint endpoint_of(struct joiner *joiner, const char *ip, const json_t *reference)
{
    struct endpoint endpoint = {ip};
    label_set_put_all(&endpoint.labels, &joiner->common);
    if (strcmp(json_text_at(reference, "kind"), "Pod") != 0)
        return endpoint;
    const char *namespace = json_text_at(reference, "namespace");
    uint64_t key = kube_key(KUBE_POD, *namespace ? namespace : joiner->namespace,
                            json_text_at(reference, "name"));
    if ((endpoint.pod = joiner->lookup(joiner->context, key)))
        put_pod_labels(&endpoint.labels, endpoint.pod, &joiner->out->arena);
    label_set_put(&endpoint.labels, META "namespace", joiner->namespace);
    return endpoint;
}

static bool is_same_port(const json_t *endpoint_port, const json_t *container_port)
{
    return json_equal(json_at(endpoint_port, "port"), json_at(container_port, "containerPort"));
}

static struct label_set *add_port(struct joiner *joiner, const struct endpoint *endpoint,
                                  const json_t *port)
{
    struct label_set *target = target_list_add(joiner->out, &endpoint->labels);
    put_address(target, endpoint->ip, json_at(port, "port"), &joiner->out->arena);
    json_each (container, endpoint->pod, "spec.containers")
        json_each (declared, container, "ports")
            if (is_same_port(port, declared))
                put_container_labels(target, container, declared, &joiner->out->arena);
    return target;
}

static bool has_port(const json_t *owner, const json_t *container_port)
{
    json_each (port, owner, "ports")
        if (is_same_port(port, container_port))
            return true;
    return false;
}

// A pod's pprof port is seldom one of its service's.
static void add_other_pod_ports(struct joiner *joiner, const struct endpoint *endpoint,
                                const json_t *owner_of_ports)
{
    json_each (container, endpoint->pod, "spec.containers") {
        json_each (declared, container, "ports") {
            if (has_port(owner_of_ports, declared))
                continue;
            struct label_set *target = target_list_add(joiner->out, &endpoint->labels);
            put_address(target, endpoint->ip, json_at(declared, "containerPort"),
                        &joiner->out->arena);
            put_container_labels(target, container, declared, &joiner->out->arena);
        }
    }
}

static void add_addresses(struct joiner *joiner, const json_t *subset, bool is_ready)
{
    json_each (address, subset, is_ready ? "addresses" : "notReadyAddresses") {
        const json_t *reference = json_at(address, "targetRef");
        AUTO(endpoint_deinit)
        struct endpoint endpoint = endpoint_of(joiner, json_text_at(address, "ip"), reference);
        add_other_pod_ports(joiner, &endpoint, subset);
        struct label_set *labels = &endpoint.labels;
        label_set_put(labels, META "endpoint_ready", is_ready ? "true" : "false");
        label_set_put(labels, META "endpoint_hostname", json_text_at(address, "hostname"));
        label_set_put(labels, META "endpoint_node_name", json_text_at(address, "nodeName"));
        label_set_put(labels, META "endpoint_address_target_kind", json_text_at(reference, "kind"));
        label_set_put(labels, META "endpoint_address_target_name", json_text_at(reference, "name"));
        json_each (port, subset, "ports") {
            struct label_set *target = add_port(joiner, &endpoint, port);
            label_set_put(target, META "endpoint_port_name", json_text_at(port, "name"));
            label_set_put(target, META "endpoint_port_protocol", json_text_at(port, "protocol"));
        }
    }
}

static const char *bool_text(const json_t *json)
{
    return json_is_true(json) ? "true" : json_is_false(json) ? "false" : "";
}

#define SLICE META "endpointslice_"

static void put_slice_entry_labels(struct label_set *labels, const json_t *entry)
{
    label_set_put(labels, SLICE "endpoint_hostname", json_text_at(entry, "hostname"));
    label_set_put(labels, SLICE "endpoint_node_name", json_text_at(entry, "nodeName"));
    label_set_put(labels, SLICE "endpoint_zone", json_text_at(entry, "zone"));
    label_set_put(labels, SLICE "address_target_kind", json_text_at(entry, "targetRef.kind"));
    label_set_put(labels, SLICE "address_target_name", json_text_at(entry, "targetRef.name"));
    label_set_put(labels, SLICE "endpoint_conditions_ready",
                  bool_text(json_at(entry, "conditions.ready")));
    label_set_put(labels, SLICE "endpoint_conditions_serving",
                  bool_text(json_at(entry, "conditions.serving")));
    label_set_put(labels, SLICE "endpoint_conditions_terminating",
                  bool_text(json_at(entry, "conditions.terminating")));
}

static void add_slice(struct joiner *joiner, const json_t *slice)
{
    label_set_put(&joiner->common, SLICE "address_type", json_text_at(slice, "addressType"));
    json_each (entry, slice, "endpoints") {
        // Kubernetes gives no meaning to any address but the first.
        const char *ip = json_string_value(json_array_get(json_at(entry, "addresses"), 0));
        if (!ip)
            continue;
        AUTO(endpoint_deinit)
        struct endpoint endpoint = endpoint_of(joiner, ip, json_at(entry, "targetRef"));
        add_other_pod_ports(joiner, &endpoint, slice);
        put_slice_entry_labels(&endpoint.labels, entry);
        json_each (port, slice, "ports") {
            struct label_set *target = add_port(joiner, &endpoint, port);
            label_set_put(target, SLICE "port_name", json_text_at(port, "name"));
            label_set_put(target, SLICE "port_protocol", json_text_at(port, "protocol"));
            label_set_put(target, SLICE "port",
                          number_text(json_at(port, "port"), &joiner->out->arena));
        }
    }
}

static const char *service_name(enum kube_role role, const json_t *object)
{
    if (role == KUBE_ENDPOINTS)
        return json_text_at(object, "metadata.name");
    const json_t *labels = json_at(object, "metadata.labels");
    return json_string_value(json_object_get(labels, "kubernetes.io/service-name")) ?: "";
}

void kube_add_endpoint_targets(enum kube_role role, const json_t *object, kube_lookup_fn *lookup,
                               void *context, struct target_list *out)
{
    struct joiner joiner = {lookup, context, json_text_at(object, "metadata.namespace"),
                            .out = out};
    put_object_labels(&joiner.common, role, object, &out->arena);
    const json_t *service =
        lookup(context, kube_key(KUBE_SERVICE, joiner.namespace, service_name(role, object)));
    if (service)
        put_object_labels(&joiner.common, KUBE_SERVICE, service, &out->arena);
    if (role == KUBE_ENDPOINT_SLICE)
        add_slice(&joiner, object);
    json_each (subset, object, "subsets") {
        add_addresses(&joiner, subset, true);
        add_addresses(&joiner, subset, false);
    }
    label_set_deinit(&joiner.common);
}
