// The items of `file-sd-configs`, `http-sd-configs` and `kubernetes-sd-configs`.
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "discover/kubernetes/roles.h"
#include "format/text.h"
#include "net/url.h"
#include "scrape/config_parts.h"

struct pyro_error *read_file_discovery(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job)
{
    struct file_discovery files = {.refresh_ns = 5 * NS_PER_SEC};
    const struct field fields[] = {{"files", FIELD_TEXTS, &files.patterns},
                                   {"refresh-interval", FIELD_INTERVAL, &files.refresh_ns},
                                   {0}};
    TRY(read_leniently(reader, map, "file discovery", fields, NULL));
    if (!files.patterns.len)
        return yaml_fault(map, "file discovery needs files");
    for (size_t i = 0; i < files.patterns.len; i++)
        if (!(files.patterns.items[i] = resolve_path(reader, files.patterns.items[i])))
            return error_no_memory();
    return vec_push(&job->files, files) ? NULL : error_no_memory();
}

static bool is_http_url(const char *text)
{
    AUTO_FREE char *without_query = strndup(text, strcspn(text, "?"));
    struct url url;
    return without_query && url_parse(without_query, &url) && !url.credentials;
}

struct pyro_error *read_http_discovery(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job)
{
    struct http_discovery service = {.refresh_ns = 60 * NS_PER_SEC};
    const struct field fields[] = {{"url", FIELD_NAME, &service.url},
                                   {"refresh-interval", FIELD_INTERVAL, &service.refresh_ns},
                                   {0}};
    TRY(read_with_http(reader, map, "HTTP discovery", fields, &service.http));
    if (!service.url || !is_http_url(service.url))
        return yaml_fault(place_of_key(map, "url"),
                          "url must be an http:// or https:// address, with no password in it");
    return vec_push(&job->services, service) ? NULL : error_no_memory();
}

static struct pyro_error *read_role(const struct yaml_node *map, const char *name,
                                    enum kube_role *out)
{
    for (enum kube_role role = 0; name && role < KUBE_ROLE_COUNT; role++) {
        if (!strcasecmp(name, kube_roles[role].name)) {
            *out = role;
            return NULL;
        }
    }
    return yaml_fault(place_of_key(map, "role"),
                      "role must be pod, service, endpoints, endpointslice or node");
}

static struct pyro_error *read_selector(const struct config_reader *reader,
                                        const struct yaml_node *map, struct kube_discovery *cluster)
{
    const char *name = NULL;
    struct kube_selector selector = {0};
    const struct field fields[] = {{"role", FIELD_NAME, &name},
                                   {"label", FIELD_NAME, &selector.label},
                                   {"field", FIELD_NAME, &selector.field},
                                   {0}};
    TRY(read_exactly(reader, map, "a selector", fields));
    enum kube_role role = KUBE_POD;
    TRY(read_role(map, name, &role));
    if (!kube_role_needs(cluster->role, role))
        return yaml_fault(map, "role %s takes no selector for %s", kube_roles[cluster->role].name,
                          name);
    if (cluster->selectors[role].label || cluster->selectors[role].field)
        return yaml_fault(map, "there are two selectors for %s", name);
    cluster->selectors[role] = selector;
    return NULL;
}

static struct pyro_error *add_own_namespace(const struct config_reader *reader,
                                            struct text_list *names)
{
    AUTO(buf_deinit) struct buf content = {0};
    TRY(file_read(SERVICE_ACCOUNT "namespace", 4096, &content));
    struct text own = text_trim((struct text){buf_str(&content), content.len});
    const char **items = arena_array(reader->arena, const char *, names->len + 1);
    if (!items || !(items[names->len] = arena_copy(reader->arena, own.data, own.len)))
        return error_no_memory();
    for (size_t i = 0; i < names->len; i++)
        items[i] = names->items[i];
    *names = (struct text_list){items, names->len + 1};
    return NULL;
}

static struct pyro_error *read_namespaces(const struct config_reader *reader,
                                          const struct yaml_node *map, struct text_list *names)
{
    bool wants_own = false;
    const struct field fields[] = {
        {"names", FIELD_TEXTS, names}, {"own-namespace", FIELD_BOOL, &wants_own}, {0}};
    TRY(read_exactly(reader, map, "namespaces", fields));
    if (wants_own)
        TRY(error_wrap(add_own_namespace(reader, names), "line %zu: own-namespace", map->line));
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->items[i];
        if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
            return yaml_fault(place_of_key(map, "names"), "\"%.100s\" is no namespace's name",
                              name);
    }
    return NULL;
}

struct pyro_error *read_kube_discovery(const struct config_reader *reader,
                                       const struct yaml_node *map, struct scrape_job *job)
{
    struct kube_discovery cluster = {0};
    const char *role = NULL;
    const struct yaml_node *namespaces = NULL, *selectors = NULL;
    const struct field fields[] = {{"role", FIELD_NAME, &role},
                                   {"api-server", FIELD_NAME, &cluster.api_server},
                                   {"kubeconfig-file", FIELD_UNSUPPORTED, NULL},
                                   {"namespaces", FIELD_MAP, &namespaces},
                                   {"selectors", FIELD_LIST, &selectors},
                                   {0}};
    TRY(read_with_http(reader, map, "Kubernetes discovery", fields, &cluster.http));
    if (role && !strcasecmp(role, "ingress")) {
        log_warn(reader->log, "line %zu: ignoring the role ingress, which is not supported",
                 map->line);
        return NULL;
    }
    TRY(read_role(map, role, &cluster.role));
    TRY(namespaces ? read_namespaces(reader, namespaces, &cluster.namespaces) : NULL);
    yaml_each (selector, selectors)
        TRY(read_selector(reader, *selector, &cluster));
    TRY(kube_cluster_locate(reader, map, &cluster));
    return vec_push(&job->clusters, cluster) ? NULL : error_no_memory();
}
