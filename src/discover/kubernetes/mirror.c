#include "discover/kubernetes/mirror.h"

#include <string.h>

#define STATUS_GONE 410

static struct pyro_error *parse(const void *data, size_t len, json_t **out)
{
    json_error_t fault;
    // An annotation may hold a NUL, and one pod must not hide all the others.
    *out = json_loadb(len ? data : "", len, JSON_ALLOW_NUL, &fault);
    return *out ? NULL : error_new(PYRO_ERROR_CORRUPT, "the reply is not JSON: %s", fault.text);
}

static struct pyro_error *set_text(struct buf *into, const char *text)
{
    buf_deinit(into);
    buf_puts(into, text);
    return buf_error(into);
}

static uint64_t key_of(const struct kube_mirror *mirror, const json_t *object)
{
    return kube_key(mirror->role, json_text_at(object, "metadata.namespace"),
                    json_text_at(object, "metadata.name"));
}

static struct pyro_error *put_object(struct kube_mirror *mirror, json_t *object)
{
    if (!*json_text_at(object, "metadata.name"))
        return error_new(PYRO_ERROR_CORRUPT, "an object has no name");
    uint64_t key = key_of(mirror, object);
    struct map_entry *entry = map_put(&mirror->objects, key);
    if (!entry)
        return error_no_memory();
    entry->number = mirror->list_number;
    mirror->on_change(mirror->context, mirror->role, key, object);
    return NULL;
}

static void remove_object(struct kube_mirror *mirror, uint64_t key)
{
    map_remove(&mirror->objects, key);
    mirror->on_change(mirror->context, mirror->role, key, NULL);
}

static struct pyro_error *remove_unlisted(struct kube_mirror *mirror)
{
    AUTO(vec_deinit) VEC(uint64_t) gone = {0};
    map_each (entry, &mirror->objects)
        if (entry->number != mirror->list_number && !vec_push(&gone, entry->key))
            return error_no_memory();
    vec_each (key, &gone)
        remove_object(mirror, *key);
    return NULL;
}

struct pyro_error *kube_mirror_take_page(struct kube_mirror *mirror, const void *data, size_t len)
{
    json_auto_t *page = NULL;
    TRY(parse(data, len, &page));
    const json_t *items = json_at(page, "items");
    const char *version = json_text_at(page, "metadata.resourceVersion");
    if (!*version || !(json_is_array(items) || json_is_null(items)))
        return error_new(PYRO_ERROR_CORRUPT, "the reply is not a list of Kubernetes objects");
    if (!mirror->next_page.len)
        mirror->list_number++;
    for (size_t i = 0; i < json_array_size(items); i++)
        TRY(put_object(mirror, json_array_get(items, i)));
    TRY(set_text(&mirror->next_page, json_text_at(page, "metadata.continue")));
    if (mirror->next_page.len)
        return NULL;
    TRY(remove_unlisted(mirror));
    return set_text(&mirror->version, version);
}

static struct pyro_error *take_event(struct kube_mirror *mirror, const void *line, size_t len)
{
    json_auto_t *event = NULL;
    TRY(parse(line, len, &event));
    const char *type = json_text_at(event, "type");
    json_t *object = json_at(event, "object");
    if (!strcmp(type, "ERROR")) {
        if (json_integer_value(json_at(object, "code")) != STATUS_GONE)
            return error_new(PYRO_ERROR_UNAVAILABLE, "%.300s", json_text_at(object, "message"));
        kube_mirror_restart(mirror);
        return NULL;
    }
    TRY(set_text(&mirror->version, json_text_at(object, "metadata.resourceVersion")));
    if (!strcmp(type, "DELETED"))
        remove_object(mirror, key_of(mirror, object));
    else if (!strcmp(type, "ADDED") || !strcmp(type, "MODIFIED"))
        return put_object(mirror, object);
    return NULL;
}

struct pyro_error *kube_mirror_take_events(struct kube_mirror *mirror, struct buf *events)
{
    size_t start = 0, from = MIN(mirror->scanned, events->len);
    struct pyro_error *error = NULL;
    for (const uint8_t *end; !error && mirror->version.len && from < events->len &&
                             (end = memchr(events->data + from, '\n', events->len - from));) {
        size_t len = (size_t)(end - events->data) - start;
        error = len ? take_event(mirror, events->data + start, len) : NULL;
        from = start += len + 1;
    }
    if (start) {
        events->len -= start;
        memmove(events->data, events->data + start, events->len);
    }
    mirror->scanned = events->len;
    if (error)
        kube_mirror_restart(mirror);
    return error;
}

void kube_mirror_restart(struct kube_mirror *mirror)
{
    buf_deinit(&mirror->version);
    buf_deinit(&mirror->next_page);
}

void kube_mirror_deinit(struct kube_mirror *mirror)
{
    kube_mirror_restart(mirror);
    map_deinit(&mirror->objects);
}
