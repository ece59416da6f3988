#include "workload/pod_watch.h"

#include <stdio.h>

#include "base/thread.h"
#include "discover/kubernetes/watch.h"

struct pod_watch {
    const struct log *log;
    char selector[320];
    struct kube_discovery cluster;

    pthread_t thread;
    uv_loop_t loop;
    uv_async_t stop_request;
    struct fetcher fetcher;
    struct kube_watch watch;

    pthread_mutex_t lock; // guards the table
    struct pod_table table;
};

static void on_change(void *context, enum kube_role role, uint64_t key, json_t *object)
{
    (void)role;
    struct pod_watch *pods = context;
    pthread_mutex_lock(&pods->lock);
    struct pyro_error *error = pod_table_update(&pods->table, key, object);
    pthread_mutex_unlock(&pods->lock);
    const char *name = json_text_at(object, "metadata.name");
    if (!log_failure(pods->log, LOG_LEVEL_WARN, error_wrap(error, "skipping pod %s", name)) &&
        object)
        log_debug(pods->log, "pod %s/%s is at version %s",
                  json_text_at(object, "metadata.namespace"), name,
                  json_text_at(object, "metadata.resourceVersion"));
}

static void report(void *context, const char *what, bool *is_failing, struct pyro_error *error)
{
    const struct pod_watch *pods = context;
    if (!error)
        log_info(pods->log, "%s can be read again", what);
    log_failure(pods->log, *is_failing ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
                error_advise(error_wrap(error, "reading %s", what),
                             "new pods go without their labels meanwhile"));
    *is_failing = error != NULL;
}

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

static void wind_down(uv_async_t *stop_request)
{
    struct pod_watch *pods = CONTAINER_OF(stop_request, struct pod_watch, stop_request);
    kube_watch_stop(&pods->watch);
    fetcher_deinit(&pods->fetcher);
    uv_walk(&pods->loop, close_handle, NULL);
}

static void *run(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    return NULL;
}

static struct pyro_error *start(struct pod_watch *pods)
{
    int status = uv_async_init(&pods->loop, &pods->stop_request, wind_down);
    if (status)
        return error_errno(-status, "watching pods");
    TRY(fetcher_init(&pods->fetcher, &pods->loop));
    pods->watch = (struct kube_watch){
        &pods->fetcher, report, &pods->cluster, NULL, {KUBE_POD, on_change, pods}};
    kube_watch_start(&pods->watch);
    return thread_start("pyro-pods", run, &pods->loop, &pods->thread);
}

static void destroy(struct pod_watch *pods)
{
    uv_loop_close(&pods->loop);
    pod_table_deinit(&pods->table);
    pthread_mutex_destroy(&pods->lock);
    free(pods);
}

struct pyro_error *pod_watch_start(const struct kube_discovery *cluster, const char *node,
                                   const struct log *log, struct pod_watch **out)
{
    struct pod_watch *pods = calloc(1, sizeof *pods);
    if (!pods)
        return error_no_memory();
    int status = uv_loop_init(&pods->loop);
    if (status) {
        free(pods);
        return error_errno(-status, "watching pods");
    }
    pods->log = log;
    pods->cluster = *cluster;
    snprintf(pods->selector, sizeof pods->selector, "spec.nodeName=%s", node);
    pods->cluster.selectors[KUBE_POD].field = pods->selector;
    pthread_mutex_init(&pods->lock, NULL);
    struct pyro_error *error = start(pods);
    if (error) {
        wind_down(&pods->stop_request);
        run(&pods->loop);
        destroy(pods);
        return error;
    }
    *out = pods;
    return NULL;
}

void pod_watch_stop(struct pod_watch *pods)
{
    if (!pods)
        return;
    uv_async_send(&pods->stop_request);
    pthread_join(pods->thread, NULL);
    destroy(pods);
}

enum pod_match pod_watch_describe(struct pod_watch *pods, const struct placement *placement,
                                  struct label_set *labels, struct arena *arena)
{
    pthread_mutex_lock(&pods->lock);
    enum pod_match match = pod_table_describe(&pods->table, placement, labels, arena);
    pthread_mutex_unlock(&pods->lock);
    return match;
}
