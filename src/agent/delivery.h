// Hands each profile to an agent's destinations: a server, a folder and a callback.
// Threads: one at a time.
#pragma once

#include "agent/tags.h"
#include "agent/uploader.h"
#include "profile/profile.h"

/** Any may be left out. */
struct destinations {
    struct uploader_options upload; // unless it has no address
    const char *folder;
    void (*on_profile)(void *context, const char *name, const struct pyro_tag *tags,
                       struct pyro_profile *profile);
    void *context;
};

struct delivery {
    struct uploader *uploader; // or NULL
    char *folder;              // absolute; or NULL
    void (*on_profile)(void *context, const char *name, const struct pyro_tag *tags,
                       struct pyro_profile *profile);
    void *context;
    char session_id[17];
};

/** Checks the destinations, and creates the folder. `has_messages` is the uploader's. */
struct pyro_error *delivery_init(struct delivery *delivery, const struct destinations *destinations,
                                 sem_t *has_messages);
void delivery_deinit(struct delivery *delivery);

/** Takes a new identity, so that no server mistakes our profiles for another process's retries. */
void delivery_begin_session(struct delivery *delivery);

/** Delivers a profile, except that the server's copy is added to `request`, to be sent later. */
struct pyro_error *delivery_add(const struct delivery *delivery, const char *name,
                                const struct tags *tags, struct pyro_profile *profile,
                                struct buf *request);
