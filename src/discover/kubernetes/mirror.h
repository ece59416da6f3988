// Follows one collection through the API server's replies: the pages of a list, and then the events
// of a watch. It holds the objects' keys, and passes their content on.
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "discover/kubernetes/roles.h"

/** Zero the rest. */
struct kube_mirror {
    enum kube_role role;
    /** `object` is NULL for one that is gone. It may be changed, and lasts for the call. */
    void (*on_change)(void *context, enum kube_role role, uint64_t key, json_t *object);
    void *context;

    struct buf version;   // where a watch resumes; empty when a list is needed
    struct buf next_page; // the token for it; empty unless a list is under way
    struct map objects;   // from the key to the number of the last list that it survived
    uint64_t list_number;
    size_t scanned; // bytes of an unfinished event that hold no newline
};

/** Takes a page. The last one also removes the objects that no page had. */
struct pyro_error *kube_mirror_take_page(struct kube_mirror *mirror, const void *data, size_t len);

/**
 * Takes the whole lines off the start of `events`. After an error, or when the server says that
 * the version is too old, the mirror needs a list.
 */
struct pyro_error *kube_mirror_take_events(struct kube_mirror *mirror, struct buf *events);

/** Makes the next request the first page of a list. The objects stay meanwhile. */
void kube_mirror_restart(struct kube_mirror *mirror);

void kube_mirror_deinit(struct kube_mirror *mirror);
