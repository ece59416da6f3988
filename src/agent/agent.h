// Collects a backend's profile at a steady interval, and uploads it.
#pragma once

#include "agent/backend.h"
#include "agent/tags.h"
#include "agent/uploader.h"

struct agent_options {
    const struct tags *tags; // must outlive the agent
    int64_t interval_ns;     // profiles end at multiples of it on the wall clock
    struct uploader_options upload;
};

struct agent;

/** Checks the options. It starts no thread. */
struct pyro_error *agent_create(const struct agent_options *options, struct agent **out);

/** `backend` must outlive the agent. */
struct pyro_error *agent_start(struct agent *agent, struct backend *backend);

/** Sends the partial profile, waiting a bounded time for the server, and frees the agent. */
void agent_destroy(struct agent *agent);
DEFINE_RELEASE(agent_release, struct agent, agent_destroy)

/** Returns the server's URL, without any password. */
const char *agent_url(const struct agent *agent);
