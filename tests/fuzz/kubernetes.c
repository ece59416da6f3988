// The first line is a page of a list, and the rest are events. Each object is read in every role.
#include <string.h>

#include "discover/kubernetes/meta_labels.h"
#include "discover/kubernetes/mirror.h"

static const json_t *itself(void *object, uint64_t key)
{
    (void)key;
    return object;
}

static void make_targets(void *context, enum kube_role unused, uint64_t key, json_t *object)
{
    (void)context, (void)unused, (void)key;
    for (enum kube_role role = 0; object && role < KUBE_ROLE_COUNT; role++) {
        AUTO(target_list_deinit) struct target_list list = {0};
        if (kube_role_is_joined(role))
            kube_add_endpoint_targets(role, object, itself, object, &list);
        else
            kube_add_targets(role, object, &list);
        vec_each (target, &list.targets)
            vec_each (label, &target->list)
                if (!label_name_is_valid(label->name) || !*label->value)
                    abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    AUTO(kube_mirror_deinit) struct kube_mirror mirror = {KUBE_POD, make_targets};
    AUTO(buf_deinit) struct buf events = {0};
    const uint8_t *newline = len ? memchr(data, '\n', len) : NULL;
    size_t page_len = newline ? (size_t)(newline - data) : len;
    pyro_error_destroy(kube_mirror_take_page(&mirror, data, page_len));
    for (size_t at = page_len; at < len; at += 100) {
        buf_append(&events, data + at, MIN(len - at, 100));
        pyro_error_destroy(kube_mirror_take_events(&mirror, &events));
    }
    pyro_error_destroy(kube_mirror_take_page(&mirror, data, page_len));
    return 0;
}
