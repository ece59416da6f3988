#include "workload/labeller.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "discover/kubernetes/meta_labels.h"
#include "format/text.h"
#include "workload/pod_watch.h"

#define PROCESS "__meta_process_"

enum {
    LONGEST_VALUE = 1024
};

// The kubelet reports a container within a second or two, unless its node is very busy.
static const int64_t PATIENCE_NS = 30 * NS_PER_SEC;

struct labeller {
    struct labeller_options options;
    struct pod_watch *pods; // or NULL
    char hostname[256];

    pthread_mutex_t lock; // guards the rules, whose expressions keep their last match
    bool has_warned;
};

struct pyro_error *labeller_create(const struct labeller_options *options, struct labeller **out)
{
    AUTO(labeller_release) struct labeller *labeller = calloc(1, sizeof *labeller);
    if (!labeller)
        return error_no_memory();
    labeller->options = *options;
    pthread_mutex_init(&labeller->lock, NULL);
    if (options->node)
        TRY(pod_watch_start(&options->cluster, options->node, options->log, &labeller->pods));
    else
        gethostname(labeller->hostname, sizeof labeller->hostname - 1);
    *out = TAKE(labeller);
    return NULL;
}

void labeller_destroy(struct labeller *labeller)
{
    if (!labeller)
        return;
    pod_watch_stop(labeller->pods);
    pthread_mutex_destroy(&labeller->lock);
    free(labeller);
}

// A Deployment names its ReplicaSets with a hash, and a CronJob its Jobs with the time.
static const char *name_workload(const struct label_set *labels, struct arena *arena)
{
    const char *kind = label_set_get(labels, META "pod_controller_kind");
    const char *name = label_set_get(labels, META "pod_controller_name");
    const char *pod = label_set_get(labels, META "pod_name"), *dash = strrchr(name, '-');
    if (!strcmp(kind, "Node")) // a static pod's name ends with its node's
        return arena_copy(arena, pod, strlen(pod) - MIN(strlen(pod), strlen(name) + 1));
    bool has_suffix =
        dash && (!strcmp(dash + 1, label_set_get(labels, META "pod_label_pod_template_hash")) ||
                 (!strcmp(kind, "Job") && strspn(dash + 1, DIGITS) >= 8));
    return has_suffix ? arena_copy(arena, name, (size_t)(dash - name)) : *name ? name : pod;
}

// Returns NULL when out of memory.
static const char *name_service(const struct label_set *labels, struct arena *arena)
{
    static const char *const by_label[] = {META "pod_label_app_kubernetes_io_name",
                                           META "pod_label_app", META "pod_label_k8s_app"};
    for (size_t i = 0; i < ARRAY_LEN(by_label); i++)
        if (*label_set_get(labels, by_label[i]))
            return label_set_get(labels, by_label[i]);
    if (*label_set_get(labels, META "pod_name"))
        return name_workload(labels, arena);
    if (*label_set_get(labels, PROCESS "kernel_thread"))
        return "kernel";
    const char *unit = label_set_get(labels, "systemd_unit");
    if (!*unit)
        return label_set_get(labels, "program");
    const char *end = strchr(unit, '@') ?: strstr(unit, ".service") ?: strchr(unit, '\0');
    return arena_copy(arena, unit, (size_t)(end - unit));
}

static void put_defaults(const struct labeller *labeller, struct label_set *labels,
                         struct arena *arena)
{
    static const struct series_label from_pod[] = {
        {"namespace", META "namespace"},
        {"pod", META "pod_name"},
        {"container_name", META "pod_container_name"},
        {"app_kubernetes_io_name", META "pod_label_app_kubernetes_io_name"},
        {"app_kubernetes_io_version", META "pod_label_app_kubernetes_io_version"},
        {"app_kubernetes_io_instance", META "pod_label_app_kubernetes_io_instance"},
    };
    for (size_t i = 0; i < ARRAY_LEN(from_pod); i++)
        label_set_put(labels, from_pod[i].name, label_set_get(labels, from_pod[i].value));
    label_set_put(labels, "node", labeller->options.node ?: "");
    label_set_put(labels, "hostname", labeller->hostname);
    label_set_put(labels, LABEL_SERVICE, labeller->options.service ?: name_service(labels, arena));
}

// A rule that fails drops the process, as the next one might have.
static bool apply_rules(struct labeller *labeller, struct label_set *labels, struct arena *arena)
{
    const relabel_rules *rules = &labeller->options.rules;
    bool is_kept;
    pthread_mutex_lock(&labeller->lock);
    struct pyro_error *error = relabel(rules->items, rules->len, labels, arena, &is_kept);
    bool failed = log_failure(
        labeller->options.log, labeller->has_warned ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
        error_wrap(error, "leaving out process %s", label_set_get(labels, PROCESS "pid")));
    labeller->has_warned |= failed;
    pthread_mutex_unlock(&labeller->lock);
    return is_kept && !failed;
}

static void keep_public(struct label_set *labels, struct arena *arena)
{
    for (size_t at = labels->list.len; at-- > 0;) {
        struct series_label label = labels->list.items[at];
        if (!strncmp(label.name, "__", 2) || !label_name_is_valid(label.name))
            label_set_put(labels, label.name, "");
        else if (strlen(label.value) > LONGEST_VALUE)
            label_set_put(labels, label.name, arena_copy(arena, label.value, LONGEST_VALUE));
    }
}

static bool is_service(const struct labeller *labeller, const struct label_set *labels)
{
    if (labeller->pods)
        return *label_set_get(labels, "pod");
    return *label_set_get(labels, "systemd_unit") || *label_set_get(labels, "container_id");
}

// Returns false, having added nothing, if it is worth waiting for the API server.
static bool put_pod(struct labeller *labeller, bool may_wait, struct label_set *labels,
                    struct arena *arena)
{
    struct placement placement = {0};
    snprintf(placement.container_id, sizeof placement.container_id, "%s",
             label_set_get(labels, "container_id"));
    snprintf(placement.pod_uid, sizeof placement.pod_uid, "%s",
             label_set_get(labels, PROCESS "pod_uid"));
    if (!labeller->pods || (!*placement.container_id && !*placement.pod_uid))
        return true;
    AUTO(label_set_deinit) struct label_set found = {0};
    enum pod_match match = pod_watch_describe(labeller->pods, &placement, &found, arena);
    enum pod_match best = *placement.container_id ? POD_AND_CONTAINER : POD_WITHOUT_CONTAINER;
    if (match < best && may_wait && *placement.pod_uid &&
        clock_monotonic_ns() < strtoll(label_set_get(labels, LABEL_WAIT_UNTIL), NULL, 10))
        return false;
    label_set_put_all(labels, &found);
    return true;
}

struct pyro_error *labeller_finish(struct labeller *labeller, bool may_wait,
                                   struct label_set *labels, struct arena *arena)
{
    if (!put_pod(labeller, may_wait, labels, arena))
        return label_set_error(labels);
    put_defaults(labeller, labels, arena);
    TRY(label_set_error(labels));
    const char *by_default = label_set_get(labels, LABEL_SERVICE);
    if ((labeller->options.only_services && !is_service(labeller, labels)) ||
        !apply_rules(labeller, labels, arena)) {
        labels->list.len = 0;
        return NULL;
    }
    if (!*label_set_get(labels, LABEL_SERVICE))
        label_set_put(labels, LABEL_SERVICE, *by_default ? by_default : SERVICE_UNKNOWN);
    keep_public(labels, arena);
    return label_set_error(labels);
}

struct pyro_error *labeller_label(struct labeller *labeller, const struct process_facts *facts,
                                  pid_t pid, int64_t seen_ns, struct label_set *labels,
                                  struct arena *arena)
{
    label_set_put(labels, "program", facts->program);
    label_set_put(labels, "systemd_unit", facts->placement.unit);
    label_set_put(labels, "container_id", facts->placement.container_id);
    label_set_put(labels, PROCESS "pid", arena_printf(arena, "%d", pid));
    label_set_put(labels, PROCESS "executable", facts->executable);
    label_set_put(labels, PROCESS "command_line", facts->command_line);
    label_set_put(labels, PROCESS "cgroup", facts->placement.cgroup);
    label_set_put(labels, PROCESS "pod_uid", facts->placement.pod_uid);
    label_set_put(labels, PROCESS "kernel_thread", facts->is_kernel_thread ? "true" : "");
    label_set_put(labels, LABEL_WAIT_UNTIL, arena_printf(arena, "%" PRId64, seen_ns + PATIENCE_NS));
    return labeller_finish(labeller, true, labels, arena);
}
