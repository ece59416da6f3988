// What agent.c, which controls an agent, shares with periods.c, which is its thread.
#pragma once

#include "agent/agent.h"
#include "base/thread.h"

enum agent_state {
    AGENT_IDLE,
    AGENT_ABANDONED, // at exit, with its thread still in a backend
    AGENT_STARTING,
    AGENT_RUNNING,
    AGENT_STOPPING
};

struct pyro_agent {
    int64_t interval_ns, stop_timeout_ns;
    struct log log;
    void (*on_log)(void *context, enum pyro_log_level level, const char *message);
    bool splits_services;
    struct delivery delivery;
    struct backends backends;
    struct backends fallback; // takes their place if there are none

    pthread_t thread;
    sem_t wake; // to stop, or to write the uploader's messages
    atomic_bool must_stop;
    int64_t period_start_ns; // on the wall clock

    // These are guarded by the one lock of all agents.
    struct pyro_agent *next;
    enum agent_state state;
    struct tags tags;
};

/** Copies the tags of this moment into a zeroed set. */
struct pyro_error *agent_copy_tags(const struct pyro_agent *agent, struct tags *out);

/** The agent's thread. It returns a struct pyro_error for what was not delivered, or NULL. */
void *agent_run_periods(void *agent);
