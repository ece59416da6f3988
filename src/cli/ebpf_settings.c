#include "cli/ebpf_settings.h"

#include <string.h>

#include "base/file.h"
#include "cli/config_file.h"

/** The --config file. Two of its keys are no flags. */
struct file {
    const char *path;
    const struct yaml_node *rules, *cluster;
};

static struct pyro_error *read_entry(struct file *file, const char *key,
                                     const struct yaml_node *node, struct arguments *arguments,
                                     setting_list *out)
{
    // In a rule, ${name} is a group of its expression.
    if (!strcmp(key, "relabel-configs") || !strcmp(key, "relabel_configs")) {
        file->rules = node;
        return yaml_expect(node, YAML_LIST, key);
    }
    TRY(config_expand(node, NULL, &arguments->strings, &node));
    if (!strcmp(key, "kubernetes")) {
        file->cluster = node;
        return yaml_expect(node, YAML_MAP, key);
    }
    // Left empty, either would widen the profile to the whole machine.
    if ((!strcmp(key, "cgroup") || !strcmp(key, "pid")) && !*node->text)
        return yaml_fault(node, "%s needs one value", key);
    return config_flatten(key, node, file->path, &arguments->strings, out);
}

static struct pyro_error *read_file(void *context, struct arguments *arguments, setting_list *out)
{
    struct file *file = context;
    if (!file->path)
        return NULL;
    const struct yaml_node *root;
    TRY(config_file_read(file->path, &arguments->strings, &root));
    for (size_t i = 0; i < root->len; i++)
        TRY(error_wrap(read_entry(file, root->keys[i]->text, root->items[i], arguments, out), "%s",
                       file->path));
    return NULL;
}

static struct pyro_error *read_sections(const struct file *file, struct arguments *arguments,
                                        struct labeller_options *out)
{
    struct config_reader reader = {&arguments->strings, ".", &arguments->log};
    size_t len = file->path ? (size_t)(path_basename(file->path) - file->path) : 0;
    if (len && !(reader.folder = arena_copy(reader.arena, file->path, MAX(len - 1, 1))))
        return error_no_memory();
    TRY(read_relabel_rules(&reader, file->rules, &out->rules));
    if (!out->node)
        return NULL;
    static const struct yaml_node nothing = {YAML_NULL, .text = ""};
    const struct yaml_node *map = file->cluster ?: &nothing;
    const struct field fields[] = {{"api-server", FIELD_NAME, &out->cluster.api_server},
                                   {"kubeconfig-file", FIELD_UNSUPPORTED, NULL},
                                   {0}};
    TRY(read_with_http(&reader, map, "kubernetes", fields, &out->cluster.http));
    if (!out->cluster.api_server && !getenv("KUBERNETES_SERVICE_HOST"))
        return error_new(PYRO_ERROR_INVALID, "--kubernetes-node needs a pod to run in, or else "
                                             "kubernetes.api-server in the --config file");
    return kube_cluster_locate(&reader, map, &out->cluster);
}

static struct pyro_error *read_flags(char **argv, struct file *file, struct arguments *arguments,
                                     struct ebpf_settings *out)
{
    const struct flag *flags = FLAGS(
        {"cgroup", .value_name = "PATH", .help = "only this control group and those below it",
         .text = &out->cgroup},
        {"pid", .value_name = "PID", .help = "only this process; -1 is all",
         .integer = &out->profiler.pid, .min = -1, .max = INT32_MAX},
        {"config", .value_name = "FILE", .text = &file->path,
         .help = "YAML: flags by name, relabel-configs and kubernetes"},
        {"kubernetes-node", .value_name = "NAME", .help = "label processes with this node's pods",
         .text = &out->labels.node},
        {"only-services", .help = "only pods; without a node, only containers and systemd services",
         .boolean = &out->labels.only_services},
        {"attach", .help = "ask running JVMs and .NET processes for the names of their code",
         .boolean = &out->attach},
        {"max-memory-mib", .value_name = "N", .help = "the most memory for the profiler itself",
         .integer = &out->max_memory_mib, .min = 64, .max = 1 << 20});
    const struct flag *profiler =
        PROFILER_FLAGS_OFFERING(out->profiler, "cpu, wall, offcpu", "bpf, perf");
    struct usage usage = {
        .command = "ebpf",
        .synopsis = "[--cgroup PATH | --pid PID] [flags]",
        .description = "Profiles every process of this machine, and uploads each as its own "
                       "service, until we are\ninterrupted.",
        .tables = (const struct flag *const[]){flags, REMOTE_FLAGS(out->upload.server),
                                               UPLOAD_FLAGS(out->upload), profiler, NULL},
        .read_file = read_file,
        .file = file,
        // A misspelt one could upload what was meant to be left out.
        .refuses_unknown_settings = true};
    return options_parse(&usage, argv, arguments);
}

static struct pyro_error *check(const struct ebpf_settings *settings,
                                const struct arguments *arguments)
{
    if (arguments->rest.len)
        return error_new(PYRO_ERROR_INVALID,
                         "unexpected argument \"%s\"; to run a program, use \"pyrometer exec\"",
                         arguments->rest.items[0]);
    if (!settings->profiler.pid)
        return error_new(PYRO_ERROR_INVALID, "--pid must be a process's id, or -1 for all");
    if (settings->cgroup && settings->profiler.pid > 0)
        return error_new(PYRO_ERROR_INVALID, "give --cgroup or --pid, not both");
    const char *node = settings->labels.node;
    if (node &&
        (strlen(node) > 253 || node[strspn(node, "abcdefghijklmnopqrstuvwxyz0123456789-.")]))
        return error_new(PYRO_ERROR_INVALID, "--kubernetes-node: \"%.100s\" is no node's name",
                         node);
    return session_check_spy(&settings->profiler);
}

struct pyro_error *ebpf_settings_read(char **argv, struct arguments *arguments,
                                      struct ebpf_settings *out)
{
    *out = (struct ebpf_settings){SESSION_DEFAULTS, UPLOAD_DEFAULTS, .max_memory_mib = 256};
    out->profiler.pid = -1;
    out->profiler.detect_subprocesses = false;
    out->upload.splits_services = true;
    out->labels.log = &arguments->log;
    struct file file = {0};
    TRY(read_flags(argv, &file, arguments, out));
    if (arguments->helped)
        return NULL;
    if (out->labels.node && !*out->labels.node)
        out->labels.node = NULL;
    TRY(check(out, arguments));
    struct pyro_error *error = read_sections(&file, arguments, &out->labels);
    return file.path ? error_wrap(error, "%s", file.path) : error;
}

void ebpf_settings_deinit(struct ebpf_settings *settings)
{
    upload_flags_deinit(&settings->upload);
    relabel_rules_deinit(&settings->labels.rules);
}
