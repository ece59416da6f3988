#include "workload/pod_table.h"

#include <stdio.h>
#include <string.h>

#include "discover/kubernetes/meta_labels.h"

enum {
    MAX_GONE = 256,
    MAX_CONTAINERS = 64, // of one pod, with those that it has restarted
    LONGEST_VALUE = 1024 // an annotation may hold a whole manifest
};

struct container {
    const char *id, *name, *image;
};

struct pod {
    uint64_t key;
    bool is_gone;
    const char *uid; // as its control group has it
    struct label_set labels;
    VEC(struct container) containers; // the newest first
    struct arena text;
};

static void pod_destroy(struct pod *pod)
{
    if (!pod)
        return;
    label_set_deinit(&pod->labels);
    vec_deinit(&pod->containers);
    arena_deinit(&pod->text);
    free(pod);
}
DEFINE_RELEASE(pod_release, struct pod, pod_destroy)

static void copy_labels(struct label_set *to, const struct label_set *from, struct arena *arena)
{
    vec_each (label, &from->list)
        if (strnlen(label->value, LONGEST_VALUE + 1) <= LONGEST_VALUE)
            label_set_put(to, arena_strdup(arena, label->name), arena_strdup(arena, label->value));
}

static const struct container *find_container(const struct pod *pod, const char *id)
{
    vec_each (container, &pod->containers)
        if (!strcmp(container->id, id))
            return container;
    return NULL;
}

static struct pyro_error *add_container(struct pod *pod, struct container container)
{
    if (!*container.id || pod->containers.len == MAX_CONTAINERS ||
        find_container(pod, container.id))
        return NULL;
    struct container copy = {arena_strdup(&pod->text, container.id),
                             arena_strdup(&pod->text, container.name),
                             arena_strdup(&pod->text, container.image)};
    return copy.id && copy.name && copy.image && vec_push(&pod->containers, copy)
               ? NULL
               : error_no_memory();
}

static struct pyro_error *read_containers(struct pod *pod, const json_t *object, const char *list)
{
    static const char *const ids[] = {"containerID", "lastState.terminated.containerID"};
    json_each (status, object, list) {
        for (size_t i = 0; i < ARRAY_LEN(ids); i++) {
            const char *url = json_text_at(status, ids[i]), *slash = strrchr(url, '/');
            TRY(add_container(pod, (struct container){slash ? slash + 1 : url,
                                                      json_text_at(status, "name"),
                                                      json_text_at(status, "image")}));
        }
    }
    return NULL;
}

static struct pyro_error *read_pod(struct pod *pod, const json_t *object)
{
    AUTO(arena_deinit) struct arena scratch = {0};
    AUTO(label_set_deinit) struct label_set borrowed = {0};
    put_pod_labels(&borrowed, object, &scratch);
    copy_labels(&pod->labels, &borrowed, &pod->text);
    TRY(label_set_error(&pod->labels));
    // The API server has only a mirror of a static pod, with an id of its own.
    pod->uid = label_set_get(&pod->labels, META "pod_annotation_kubernetes_io_config_mirror");
    if (!*pod->uid)
        pod->uid = label_set_get(&pod->labels, META "pod_uid");
    TRY(read_containers(pod, object, "status.containerStatuses"));
    TRY(read_containers(pod, object, "status.initContainerStatuses"));
    return read_containers(pod, object, "status.ephemeralContainerStatuses");
}

static void remove_at(struct pod_table *table, size_t at)
{
    pod_destroy(table->pods.items[at]);
    vec_splice(&table->pods, at, 1, 0);
}

static void forget_oldest_gone(struct pod_table *table)
{
    size_t gone = 0;
    for (size_t at = table->pods.len; at-- > 0;)
        if (table->pods.items[at]->is_gone && ++gone > MAX_GONE)
            remove_at(table, at);
}

struct pyro_error *pod_table_update(struct pod_table *table, uint64_t key, const json_t *object)
{
    vec_each (old, &table->pods)
        (*old)->is_gone |= (*old)->key == key;
    forget_oldest_gone(table);
    if (!object)
        return NULL;
    AUTO(pod_release) struct pod *pod = calloc(1, sizeof *pod);
    if (!pod || !vec_reserve(&table->pods, 1))
        return error_no_memory();
    pod->key = key;
    TRY(read_pod(pod, object));
    for (size_t at = table->pods.len; at-- > 0;) {
        const struct pod *old = table->pods.items[at];
        if (old->key != key || strcmp(old->uid, pod->uid) != 0)
            continue;
        vec_each (container, &old->containers)
            TRY(add_container(pod, *container));
        remove_at(table, at);
    }
    table->pods.items[table->pods.len++] = TAKE(pod);
    return NULL;
}

enum pod_match pod_table_describe(const struct pod_table *table, const struct placement *placement,
                                  struct label_set *labels, struct arena *arena)
{
    for (size_t at = table->pods.len; at-- > 0;) {
        const struct pod *pod = table->pods.items[at];
        const struct container *container = find_container(pod, placement->container_id);
        if (!container && (!*placement->pod_uid || strcmp(pod->uid, placement->pod_uid) != 0))
            continue;
        copy_labels(labels, &pod->labels, arena);
        if (!container)
            return POD_WITHOUT_CONTAINER;
        label_set_put(labels, META "pod_container_name", arena_strdup(arena, container->name));
        label_set_put(labels, META "pod_container_image", arena_strdup(arena, container->image));
        return POD_AND_CONTAINER;
    }
    return POD_UNKNOWN;
}

void pod_table_deinit(struct pod_table *table)
{
    vec_each (pod, &table->pods)
        pod_destroy(*pod);
    vec_deinit(&table->pods);
}
