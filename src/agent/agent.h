// Collects the profiles of backends at a steady interval, and delivers them. This is the agent
// behind both `pyrometer exec` and the pyro_agent_ functions, whose contracts it has.
#pragma once

#include "agent/backends.h"
#include "agent/delivery.h"
#include "base/clock.h"

#define AGENT_DEFAULT_SERVER "http://localhost:4040"
#define AGENT_DEFAULT_INTERVAL_NS (10 * NS_PER_SEC)
#define AGENT_LEAST_INTERVAL_NS (100 * NS_PER_MS)
#define AGENT_MOST_INTERVAL_NS (600 * NS_PER_SEC)
#define AGENT_DEFAULT_REQUEST_TIMEOUT_NS (10 * NS_PER_SEC)
#define AGENT_DEFAULT_STOP_TIMEOUT_NS (3 * NS_PER_SEC)

struct agent_options {
    const struct tags *tags;
    int64_t interval_ns; // profiles end at multiples of it on the wall clock
    int64_t stop_timeout_ns;
    struct log log;
    /** If not NULL, takes the place of log.write, with the context of `to`. */
    void (*on_log)(void *context, enum pyro_log_level level, const char *message);
    struct destinations to;
    bool splits_services; // a sample with the label service_name goes to that service
};

/** Checks and copies the options. It starts no thread. */
struct pyro_error *agent_create(const struct agent_options *options, struct pyro_agent **out);

/** Stops the agent, and destroys it and its backends. */
void agent_destroy(struct pyro_agent *agent);
DEFINE_RELEASE(agent_release, struct pyro_agent, agent_destroy)

/** Copies `backend`, whose `size` is not read. The agent destroys it, also on error. */
struct pyro_error *agent_add_backend(struct pyro_agent *agent, const struct pyro_backend *backend);

/** The same on a new agent, for a backend that is used only if it starts with no other. */
struct pyro_error *agent_add_fallback(struct pyro_agent *agent, const struct pyro_backend *backend);

/** A NULL value removes the tag. */
struct pyro_error *agent_set_tag(struct pyro_agent *agent, const char *name, const char *value);

struct pyro_error *agent_start(struct pyro_agent *agent);

/** Sends the partial profiles, waiting a bounded time for the server. */
struct pyro_error *agent_stop(struct pyro_agent *agent);

/** Returns the URL of the server, which it must have, without any password. */
const char *agent_url(const struct pyro_agent *agent);
