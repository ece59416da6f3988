#include "discover/kubernetes/cluster.h"

#include <string.h>

#include "net/url.h"

static struct pyro_error *use_service_account(const struct config_reader *reader,
                                              const struct yaml_node *map,
                                              struct kube_discovery *cluster)
{
    struct http_options *http = &cluster->http;
    const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return yaml_fault(map, "this is no pod, as KUBERNETES_SERVICE_HOST or "
                               "KUBERNETES_SERVICE_PORT is unset; give an api-server");
    bool is_v6 = strchr(host, ':');
    cluster->api_server = arena_printf(reader->arena, "https://%s%s%s:%s", is_v6 ? "[" : "", host,
                                       is_v6 ? "]" : "", port);
    http->ca_file = http->ca_file ?: SERVICE_ACCOUNT "ca.crt";
    if (!http->user && !http->auth_type && !http->cert_file) {
        http->auth_type = "Bearer";
        http->secret.file = SERVICE_ACCOUNT "token";
    }
    return cluster->api_server ? NULL : error_no_memory();
}

static struct pyro_error *check_api_server(const struct config_reader *reader,
                                           const struct yaml_node *map,
                                           struct kube_discovery *cluster)
{
    AUTO(buf_deinit) struct buf url = {0}, shown = {0};
    const struct yaml_node *place = place_of_key(map, "api-server");
    TRY(error_wrap(http_base_url(cluster->api_server, &url, &shown), "line %zu", place->line));
    if (url.len != shown.len)
        return yaml_fault(place, "put the user and the password under basic-auth");
    cluster->api_server = arena_strdup(reader->arena, buf_str(&shown));
    return cluster->api_server ? NULL : error_no_memory();
}

struct pyro_error *kube_cluster_locate(const struct config_reader *reader,
                                       const struct yaml_node *map, struct kube_discovery *cluster)
{
    return cluster->api_server ? check_api_server(reader, map, cluster)
                               : use_service_account(reader, map, cluster);
}
