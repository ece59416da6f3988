// A listener on a real port. Its service refuses /forbidden at the door, answers /write at once,
// holds /query until it is let go, and holds /watch until that is abandoned.
#pragma once

#include <arpa/inet.h>
#include <pthread.h>
#include <semaphore.h>

#include "net/listener.h"

// With this limit, one query runs and one may wait.
#define RIG_MAX_CONNECTIONS 7

struct rig {
    size_t max_connections; // 0: RIG_MAX_CONNECTIONS
    struct listener *listener;
    struct sockaddr_in address;
    struct http_counters counters;
    sem_t query_began, query_may_end, watch_ended;
    atomic_size_t queries; // that have begun
    atomic_size_t refusals;
    atomic_llong last_deadline_ns;
    pthread_t stopper;
};

/** `rig` must be zeroed, but for its limit. */
void rig_start(struct rig *rig);

/** Stops the listener from another thread. Follow it with rig_await_stop(). */
void rig_begin_stop(struct rig *rig);
void rig_await_stop(struct rig *rig);

/** Waits until so many queries wait for a worker. */
void rig_await_waiting(const struct rig *rig, size_t count);

int rig_connect(const struct rig *rig);
