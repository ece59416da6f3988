#include "cli/server_settings.h"

#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/trim.h"
#include "cli/cluster_flags.h"
#include "cli/config_file.h"
#include "cli/server_credentials.h"
#include "cli/server_old_flags.h"
#include "query/query.h"
#include "store/limits.h"
#include "store/store.h"

/** The --config file. Two of its keys are no flags. */
struct file {
    const char *path;
    const struct yaml_node *credentials, *jobs;
};

static const char *default_file(void)
{
    static const char *const paths[] = {"/etc/pyrometer/server.yml", "/etc/pyroscope/server.yml"};
    for (size_t i = 0; i < ARRAY_LEN(paths); i++)
        if (!access(paths[i], F_OK))
            return paths[i];
    return NULL;
}

static struct pyro_error *read_entry(struct file *file, const char *key,
                                     const struct yaml_node *node, struct arguments *arguments,
                                     setting_list *out)
{
    struct arena *arena = &arguments->strings;
    if (!strcmp(key, "credentials"))
        return config_expand(node, NULL, arena, &file->credentials);
    if (!strcmp(key, "scrape-configs"))
        return config_expand(node, &arguments->log, arena, &file->jobs);
    TRY(config_expand(node, &arguments->log, arena, &node));
    return config_flatten(key, node, file->path, arena, out);
}

static struct pyro_error *read_file(void *context, struct arguments *arguments, setting_list *out)
{
    struct file *file = context;
    if (!file->path && !(file->path = default_file()))
        return NULL;
    const struct yaml_node *root;
    TRY(config_file_read(file->path, &arguments->strings, &root));
    for (size_t i = 0; i < root->len; i++)
        TRY(error_wrap(read_entry(file, root->keys[i]->text, root->items[i], arguments, out), "%s",
                       file->path));
    return NULL;
}

static struct pyro_error *read_sections(const struct file *file, struct arguments *arguments,
                                        struct server_settings *out)
{
    size_t len = (size_t)(path_basename(file->path) - file->path);
    const char *folder = len ? arena_copy(&arguments->strings, file->path, MAX(len - 1, 1)) : ".";
    if (!folder)
        return error_no_memory();
    if (file->credentials)
        TRY(server_credentials_read(file->credentials, folder, &arguments->strings, &out->auth));
    return scrape_config_read(file->jobs, folder, &arguments->log, &out->scrape);
}

struct pyro_error *default_storage_path(struct arena *arena, const char **out)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data == '/') // the XDG specification says to ignore a relative one
        *out = arena_printf(arena, "%s/pyrometer", data);
    else if (home && *home)
        *out = arena_printf(arena, "%s/.local/share/pyrometer", home);
    else
        return error_new(PYRO_ERROR_INVALID, "HOME is not set; name a folder with --storage-path");
    return *out ? NULL : error_no_memory();
}

static struct pyro_error *read_roles(struct server_settings *settings, struct arena *arena)
{
    char *rest = arena_strdup(arena, settings->roles);
    if (!rest)
        return error_no_memory();
    for (char *role; (role = strsep(&rest, ","));) {
        role = trim_blanks(role);
        bool is_all = !strcmp(role, "all");
        bool *known = !strcmp(role, "write")     ? &settings->writes
                      : !strcmp(role, "read")    ? &settings->reads
                      : !strcmp(role, "compact") ? &settings->compacts
                                                 : NULL;
        if (known)
            *known = true;
        else if (is_all)
            settings->writes = settings->reads = settings->compacts = true;
        else
            return error_new(PYRO_ERROR_INVALID,
                             "--role: \"%s\" is none of all, write, read and compact", role);
    }
    if (!settings->cluster.postgres_url &&
        !(settings->writes && settings->reads && settings->compacts))
        return error_new(PYRO_ERROR_INVALID, "--role is for a cluster's nodes; give --postgres-url "
                                             "and --s3-bucket too");
    if (!settings->writes)
        scrape_config_destroy(TAKE(settings->scrape));
    return NULL;
}

static struct pyro_error *complete(struct server_settings *settings, struct arena *arena)
{
    if (!settings->storage_path || !*settings->storage_path)
        TRY(default_storage_path(arena, &settings->storage_path));
    TRY(cluster_flags_check(&settings->cluster));
    TRY(read_roles(settings, arena));
    char *rest;
    settings->min_free_percent = strtod(settings->min_free_text, &rest);
    if (rest == settings->min_free_text || (*rest && strcmp(rest, "%") != 0) ||
        !(settings->min_free_percent >= 0 && settings->min_free_percent <= 100))
        return error_new(PYRO_ERROR_INVALID,
                         "--min-free-space-percentage: \"%s\" is no number from 0 to 100",
                         settings->min_free_text);
    struct source_settings source = source_flags_settings(&settings->source);
    TRY(source_settings_check(&source));
    struct tls_files *tls = &settings->tls;
    if (!*tls->certificate != !*tls->key)
        return error_new(PYRO_ERROR_INVALID,
                         "TLS needs both --tls-certificate-file and --tls-key-file");
    if (!*tls->key)
        *tls = (struct tls_files){0};
    return error_wrap(base_url_parse(settings->base_url, arena, &settings->base), "--base-url");
}

static struct pyro_error *read_flags(char **argv, struct file *file, const struct flag *old_flags,
                                     struct arguments *arguments, struct server_settings *out)
{
    const struct flag *flags =
        FLAGS({"config", .value_name = "FILE",
               .help = "YAML: flags by name, credentials and scrape-configs", .text = &file->path},
              {"api-bind-addr", .value_name = "HOST:PORT",
               .help = "where to listen; :PORT is every interface", .text = &out->address},
              {"storage-path", .value_name = "DIR",
               .help = "the data's folder (default ~/.local/share/pyrometer)",
               .text = &out->storage_path},
              {"tls-certificate-file", .value_name = "FILE",
               .help = "serve HTTPS with this PEM chain", .text = &out->tls.certificate},
              {"tls-key-file", .value_name = "FILE", .help = "the certificate's key",
               .text = &out->tls.key},
              {"base-url", .value_name = "PATH",
               .help = "the sub-path behind a proxy, or the whole URL", .text = &out->base_url},
              {"allowed-host", .value_name = "NAME",
               .help = "a name for browsers to use, as through a proxy; may be repeated",
               .list = &out->hosts},
              {"single-tenant", .help = "pay no heed to X-Scope-OrgID",
               .boolean = &out->auth.single_tenant});
    const struct flag *keeping = FLAGS(
        {"retention", .value_name = "DURATION", .help = "how long profiles are kept; 0 is for ever",
         .duration_ns = &out->retention_ns, .min = 0, .max = INT64_MAX},
        {"raw-retention", .value_name = "DURATION",
         .help = "older profiles are kept only as hourly sums; 0 is never",
         .duration_ns = &out->raw_retention_ns, .min = 0, .max = INT64_MAX},
        {"max-disk-mib", .value_name = "N", .help = "delete the oldest data to stay under this",
         .integer = &out->max_disk_mib, .min = 0, .max = INT64_C(1) << 40},
        {"min-free-space-percentage", .value_name = "N",
         .help = "refuse uploads while less of the disk is free", .text = &out->min_free_text},
        {"store-memory-mib", .value_name = "N", .help = "for dictionaries, compaction and caches",
         .integer = &out->store_memory_mib, .min = 16, .max = 1 << 20});
    const struct flag *of_node = FLAGS(
        {"role", .value_name = "ROLES", .text = &out->roles,
         .help = "a node's work: all, or some of write,read,compact"},
        {"cache-mib", .value_name = "N", .help = "a node's cache of the bucket, in --storage-path",
         .integer = &out->cache_mib, .min = 1, .max = 1 << 24});
    const struct flag *limits = FLAGS(
        {"max-body-mib", .value_name = "N", .help = "the largest request, as sent",
         .integer = &out->max_body_mib, .min = 1, .max = 1024},
        {"max-decoded-mib", .value_name = "N", .help = "the largest upload, once decompressed",
         .integer = &out->max_decoded_mib, .min = 1, .max = 1024},
        {"max-labels", .value_name = "N", .help = "the most labels on a series",
         .integer = &out->max_labels, .min = 2, .max = 1024},
        {"max-stack-depth", .value_name = "N", .help = "the deepest stack",
         .integer = &out->max_stack_depth, .min = 2, .max = 65536},
        {"max-series", .value_name = "N", .help = "the most active series of a tenant",
         .integer = &out->max_series, .min = 1, .max = 100000000},
        {"max-connections", .value_name = "N", .help = "one more closes the longest silent",
         .integer = &out->max_connections, .min = 4, .max = 1000000},
        {"idle-timeout", .value_name = "DURATION", .help = "the longest wait between requests",
         .duration_ns = &out->idle_timeout_ns, .min = NS_PER_MS, .max = NS_PER_DAY},
        {"transfer-timeout", .value_name = "DURATION",
         .help = "the longest time to send a request or take a reply",
         .duration_ns = &out->transfer_timeout_ns, .min = NS_PER_MS, .max = NS_PER_DAY},
        {"query-timeout", .value_name = "DURATION", .help = "the longest that a query may run",
         .duration_ns = &out->query_timeout_ns, .min = 1, .max = NS_PER_DAY},
        {"max-query-mib", .value_name = "N", .help = "the most memory for one query",
         .integer = &out->max_query_mib, .min = 1, .max = 1 << 20},
        {"max-nodes-render", .value_name = "N", .help = "a flame graph's nodes, unless it asks",
         .integer = &out->max_nodes, .min = 1, .max = FLAME_GRAPH_MAX_NODES});
    struct usage usage = {
        .command = "server",
        .synopsis = "[flags]",
        .description = "Stores uploaded profiles, and serves their flame graphs and query API.",
        .tables = (const struct flag *const[]){flags, SOURCE_FLAGS(out->source), keeping,
                                               CLUSTER_FLAGS(out->cluster), of_node, limits,
                                               old_flags, NULL},
        .read_file = read_file,
        .file = file};
    return options_parse(&usage, argv, arguments);
}

struct pyro_error *server_settings_read(char **argv, struct arguments *arguments,
                                        struct server_settings *out)
{
    *out = (struct server_settings){.address = "127.0.0.1:4040",
                                    .base_url = "",
                                    .roles = "all",
                                    .cache_mib = STORE_CACHE_MIB,
                                    .tls = {"", ""},
                                    .max_body_mib = 32,
                                    .max_decoded_mib = 64,
                                    .max_connections = 4096,
                                    .idle_timeout_ns = 120 * NS_PER_SEC,
                                    .transfer_timeout_ns = 60 * NS_PER_SEC,
                                    .max_labels = LIMIT_LABELS,
                                    .max_stack_depth = LIMIT_STACK_DEPTH,
                                    .max_series = LIMIT_SERIES,
                                    .retention_ns = 30 * NS_PER_DAY,
                                    .min_free_text = "5",
                                    .store_memory_mib = STORE_MEMORY_MIB,
                                    .query_timeout_ns = 30 * NS_PER_SEC,
                                    .max_query_mib = 512,
                                    .max_nodes = FLAME_GRAPH_DEFAULT_NODES};
    struct file file = {0};
    struct old_flags old;
    TRY(old_flags_init(&arguments->strings, &old));
    TRY(read_flags(argv, &file, old.table, arguments, out));
    if (arguments->helped)
        return NULL;
    if (arguments->rest.len)
        return error_new(PYRO_ERROR_INVALID,
                         "unexpected argument \"%s\"; see \"pyrometer server --help\"",
                         arguments->rest.items[0]);
    TRY(old_flags_check(&old, &arguments->log));
    if (file.path)
        TRY(error_wrap(read_sections(&file, arguments, out), "%s", file.path));
    return complete(out, &arguments->strings);
}

void server_settings_deinit(struct server_settings *settings)
{
    vec_deinit(&settings->hosts);
    source_flags_deinit(&settings->source);
    auth_deinit(&settings->auth);
    scrape_config_destroy(settings->scrape);
}
