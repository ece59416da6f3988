// Targets from Kubernetes. A pod, a service or a node is a group of targets by itself, and is not
// kept. Endpoints borrow the labels of their service and pods, so for them all three are kept.
#include <string.h>

#include "discover/kubernetes/meta_labels.h"
#include "discover/kubernetes/watch.h"
#include "scrape/source.h"

#define JOIN_DELAY_MS 100 // a rollout changes a pod and its endpoints in a burst

/** As text it takes a fraction of the memory that its tree would. */
struct kept_object {
    char *json;
    bool is_endpoints;
    VEC(uint64_t) needs; // the keys that were looked up when its targets were last made
};

struct kube_source {
    struct source source;
    const struct kube_discovery *cluster;
    struct kube_watch *watches;
    size_t watch_count;

    struct map kept;    // by key
    struct map changed; // the keys, since the last join
    uv_timer_t join_timer;
};

/** The making of one kept object's targets. */
struct join {
    struct kube_source *kube;
    struct kept_object *endpoints;
    json_t *borrowed; // an array that owns what the labels point into
    bool failed;
};

// A fault in one object leaves it with no targets, and the others as they are.
static void check_published(struct kube_source *kube, uint64_t key, const json_t *object,
                            struct pyro_error *error)
{
    if (!error)
        return;
    source_withdraw(&kube->source, key);
    log_failure(kube->source.context->options.log, LOG_LEVEL_WARN,
                error_wrap(error, "job %s: skipping %s/%s", kube->source.job->name,
                           json_text_at(object, "metadata.namespace"),
                           json_text_at(object, "metadata.name")));
}

static void publish_at_once(void *context, enum kube_role role, uint64_t key, json_t *object)
{
    struct kube_source *kube = context;
    AUTO(target_list_deinit) struct target_list list = {0};
    if (object)
        kube_add_targets(role, object, &list);
    check_published(kube, key, object, source_publish(&kube->source, key, &list));
}

static const json_t *borrow(struct join *join, const struct kept_object *object)
{
    json_t *json = json_loads(object->json, JSON_ALLOW_NUL, NULL);
    bool failed = json_array_append_new(join->borrowed, json);
    join->failed |= failed;
    return failed ? NULL : json;
}

static const json_t *look_up(void *context, uint64_t key)
{
    struct join *join = context;
    join->failed |= !vec_push(&join->endpoints->needs, key);
    const struct kept_object *object = map_pointer(&join->kube->kept, key);
    return object ? borrow(join, object) : NULL;
}

static void publish_joined(struct kube_source *kube, uint64_t key, struct kept_object *endpoints)
{
    json_auto_t *borrowed = json_array();
    struct join join = {kube, endpoints, borrowed};
    AUTO(target_list_deinit) struct target_list list = {0};
    const json_t *object = borrow(&join, endpoints);
    endpoints->needs.len = 0;
    kube_add_endpoint_targets(kube->cluster->role, object, look_up, &join, &list);
    check_published(kube, key, object,
                    join.failed ? error_no_memory() : source_publish(&kube->source, key, &list));
}

static bool needs_a_changed_object(const struct kube_source *kube, const struct kept_object *object)
{
    vec_each (key, &object->needs)
        if (map_find(&kube->changed, *key))
            return true;
    return false;
}

static void join_changed(uv_timer_t *timer)
{
    struct kube_source *kube = CONTAINER_OF(timer, struct kube_source, join_timer);
    // With only some of their labels, targets could get past a rule that drops them.
    for (size_t i = 0; i < kube->watch_count; i++)
        if (!kube->watches[i].has_listed)
            return;
    uv_timer_stop(timer);
    map_each (entry, &kube->kept) {
        struct kept_object *object = entry->pointer;
        if (object->is_endpoints &&
            (map_find(&kube->changed, entry->key) || needs_a_changed_object(kube, object)))
            publish_joined(kube, entry->key, object);
    }
    map_deinit(&kube->changed);
}

static void kept_object_destroy(struct kept_object *object)
{
    if (!object)
        return;
    free(object->json);
    vec_deinit(&object->needs);
    free(object);
}
DEFINE_RELEASE(kept_object_release, struct kept_object, kept_object_destroy)

static struct pyro_error *keep(struct kube_source *kube, enum kube_role role, uint64_t key,
                               json_t *json)
{
    json_object_del(json_at(json, "metadata"), "managedFields"); // the largest part, and unused
    AUTO(kept_object_release) struct kept_object *object = calloc(1, sizeof *object);
    if (!object || !(object->json = json_dumps(json, JSON_COMPACT)))
        return error_no_memory();
    object->is_endpoints = kube_role_is_joined(role);
    struct map_entry *entry = map_put(&kube->kept, key);
    if (!entry)
        return error_no_memory();
    entry->pointer = TAKE(object);
    return NULL;
}

static void keep_for_join(void *context, enum kube_role role, uint64_t key, json_t *object)
{
    struct kube_source *kube = context;
    kept_object_destroy(map_pointer(&kube->kept, key));
    map_remove(&kube->kept, key);
    if (!map_put(&kube->changed, key))
        check_published(kube, key, object, error_no_memory());
    else if (object)
        check_published(kube, key, object, keep(kube, role, key, object));
    else
        source_withdraw(&kube->source, key);
    if (!uv_is_active((uv_handle_t *)&kube->join_timer))
        uv_timer_start(&kube->join_timer, join_changed, JOIN_DELAY_MS, JOIN_DELAY_MS);
}

static void stop(struct source *source)
{
    struct kube_source *kube = CONTAINER_OF(source, struct kube_source, source);
    for (size_t i = 0; i < kube->watch_count; i++)
        kube_watch_stop(&kube->watches[i]);
    map_each (entry, &kube->kept)
        kept_object_destroy(entry->pointer);
    map_deinit(&kube->kept);
    map_deinit(&kube->changed);
}

static void report(void *context, const char *what, bool *is_failing, struct pyro_error *error)
{
    const struct kube_source *kube = context;
    source_report(&kube->source, what, is_failing, error);
}

static void start_watches(struct kube_source *kube, enum kube_role role)
{
    struct text_list names = kube->cluster->namespaces;
    bool is_confined = kube_roles[role].is_namespaced && names.len;
    bool is_joined = kube_role_is_joined(kube->cluster->role);
    for (size_t i = 0; i < (is_confined ? names.len : 1); i++) {
        struct kube_watch *watch = &kube->watches[kube->watch_count++];
        *watch = (struct kube_watch){&kube->source.context->fetcher,
                                     report,
                                     kube->cluster,
                                     is_confined ? names.items[i] : NULL,
                                     {role, is_joined ? keep_for_join : publish_at_once, kube}};
        kube_watch_start(watch);
    }
}

struct pyro_error *kube_source_start(struct source_list *sources, const struct scrape_job *job,
                                     const struct kube_discovery *config)
{
    struct kube_source *kube = source_create(sources, job, sizeof *kube, stop);
    size_t most = MAX(config->namespaces.len, 1) * (kube_role_is_joined(config->role) ? 3 : 1);
    if (!kube || !(kube->watches = arena_array(&sources->arena, struct kube_watch, most)))
        return error_no_memory();
    kube->cluster = config;
    uv_timer_init(&sources->context->loop, &kube->join_timer);
    for (enum kube_role role = 0; role < KUBE_ROLE_COUNT; role++)
        if (kube_role_needs(config->role, role))
            start_watches(kube, role);
    return NULL;
}
