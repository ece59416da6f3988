// The life of agents: starting and stopping them, also at exit() and across fork().
#include <string.h>

#include "agent/internal.h"

// The lock is never held for long, nor while the host's code runs, as fork() waits for it.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t state_changed = PTHREAD_COND_INITIALIZER;
static struct pyro_agent *agents;

static void set_state(struct pyro_agent *agent, enum agent_state state)
{
    pthread_mutex_lock(&lock);
    agent->state = state;
    pthread_cond_broadcast(&state_changed);
    pthread_mutex_unlock(&lock);
}

// Called with the lock held.
static const int64_t LAST_COLLECTION_NS = 10 * NS_PER_SEC;

static bool is_own_thread(const struct pyro_agent *agent)
{
    return agent->state >= AGENT_RUNNING && pthread_equal(agent->thread, pthread_self());
}

// Called with the lock held, so that the thread finds its own id in place.
static struct pyro_error *start_thread(struct pyro_agent *agent)
{
    agent->must_stop = false;
    agent->period_start_ns = clock_wall_ns();
    delivery_begin_session(&agent->delivery);
    TRY(thread_start("pyro-agent", agent_run_periods, agent, &agent->thread));
    agent->state = AGENT_RUNNING;
    return NULL;
}

// Called with the lock held on a running agent, and drops the lock meanwhile. At exit, a backend
// of the host's may be waiting for a lock that the exiting thread holds, so it is left behind.
static struct pyro_error *stop_thread(struct pyro_agent *agent, bool is_exiting)
{
    agent->state = AGENT_STOPPING;
    pthread_mutex_unlock(&lock);
    agent->must_stop = true;
    sem_post(&agent->wake);
    void *undelivered = NULL;
    struct timespec deadline = timespec_of_ns(
        add_saturating(clock_wall_ns() + LAST_COLLECTION_NS, agent->stop_timeout_ns));
    int failure = is_exiting ? pthread_timedjoin_np(agent->thread, &undelivered, &deadline)
                             : pthread_join(agent->thread, &undelivered);
    pthread_mutex_lock(&lock);
    agent->state = failure ? AGENT_ABANDONED : AGENT_IDLE;
    pthread_cond_broadcast(&state_changed);
    return undelivered;
}

// Each stop drops the lock, after which the list may be another.
static void stop_all(void)
{
    INSIDE_PROFILER;
    pthread_mutex_lock(&lock);
    for (struct pyro_agent *agent = agents; agent;) {
        if (agent->state < AGENT_RUNNING || is_own_thread(agent)) {
            agent = agent->next;
            continue;
        }
        if (agent->state == AGENT_RUNNING)
            pyro_error_destroy(stop_thread(agent, true));
        else
            pthread_cond_wait(&state_changed, &lock);
        agent = agents;
    }
    pthread_mutex_unlock(&lock);
}

static void before_fork(void)
{
    INSIDE_PROFILER;
    pthread_mutex_lock(&lock);
    for (struct pyro_agent *agent = agents; agent; agent = agent->next)
        if (agent->delivery.uploader)
            uploader_before_fork(agent->delivery.uploader);
}

static void unlock_after_fork(bool is_child)
{
    for (struct pyro_agent *agent = agents; agent; agent = agent->next)
        if (agent->delivery.uploader)
            uploader_after_fork(agent->delivery.uploader, is_child);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_parent(void)
{
    unlock_after_fork(false);
}

// The thread only sleeps until the first period ends, so a child that calls exec() pays little.
static void resume_in_child(struct pyro_agent *agent)
{
    backends_after_fork(&agent->backends);
    if (is_own_thread(agent)) // a callback has forked, and goes on as the agent's thread
        return delivery_begin_session(&agent->delivery);
    sem_init(&agent->wake, 0, 0);
    pthread_mutex_lock(&lock);
    bool was_running = agent->state == AGENT_RUNNING;
    agent->state = AGENT_IDLE;
    struct pyro_error *error = was_running ? start_thread(agent) : NULL;
    pthread_mutex_unlock(&lock);
    if (log_failure(&agent->log, LOG_LEVEL_ERROR, error) || !was_running)
        backends_stop(&agent->backends);
}

static void after_fork_in_child(void)
{
    INSIDE_PROFILER;
    pthread_cond_init(&state_changed, NULL);
    unlock_after_fork(true);
    for (struct pyro_agent *agent = agents; agent; agent = agent->next)
        resume_in_child(agent);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

// As late as can be, so that it runs before the destructors of whatever the backends use.
static void watch_exit(void)
{
    atexit(stop_all);
}

static void log_to_callback(void *context, enum log_level level, const char *line)
{
    const struct pyro_agent *agent = context;
    agent->on_log(agent->delivery.context, (enum pyro_log_level)level, line);
}

struct pyro_error *agent_create(const struct agent_options *options, struct pyro_agent **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    AUTO(agent_release) struct pyro_agent *agent = malloc(sizeof *agent);
    if (!agent)
        return error_no_memory();
    *agent = (struct pyro_agent){options->interval_ns, options->stop_timeout_ns, options->log,
                                 options->on_log, options->splits_services};
    if (agent->on_log)
        agent->log = (struct log){options->log.level, log_to_callback, agent};
    sem_init(&agent->wake, 0, 0);
    TRY(tags_copy(&agent->tags, options->tags, NULL));
    TRY(delivery_init(&agent->delivery, &options->to, &agent->wake));
    pthread_mutex_lock(&lock);
    agent->next = agents;
    *out = agents = TAKE(agent);
    pthread_mutex_unlock(&lock);
    return NULL;
}

// Returns false if the agent is not idle.
static bool claim(struct pyro_agent *agent)
{
    pthread_mutex_lock(&lock);
    bool is_idle = agent->state == AGENT_IDLE;
    if (is_idle)
        agent->state = AGENT_STARTING;
    pthread_mutex_unlock(&lock);
    return is_idle;
}

struct pyro_error *agent_add_backend(struct pyro_agent *agent, const struct pyro_backend *backend)
{
    if (!claim(agent)) {
        backend_destroy(backend);
        return error_new(PYRO_ERROR_INVALID, "the agent is running; stop it to add a backend");
    }
    struct pyro_error *error = backends_add(&agent->backends, backend);
    set_state(agent, AGENT_IDLE);
    return error;
}

struct pyro_error *agent_add_fallback(struct pyro_agent *agent, const struct pyro_backend *backend)
{
    return backends_add(&agent->fallback, backend);
}

static struct pyro_error *replace_tag(struct tags *tags, const char *name, const char *value)
{
    // A fresh copy, or a tag that keeps changing would pile up its old values.
    AUTO(tags_deinit) struct tags other = {0};
    TRY(tags_copy(&other, tags, name));
    if (value)
        TRY(tags_set(&other, name, value));
    struct tags old = *tags;
    *tags = other;
    other = old;
    return NULL;
}

struct pyro_error *agent_set_tag(struct pyro_agent *agent, const char *name, const char *value)
{
    if (!strcmp(name, LABEL_SERVICE) && !(value && *value))
        return error_new(PYRO_ERROR_INVALID, LABEL_SERVICE " can be changed, but not removed");
    pthread_mutex_lock(&lock);
    struct pyro_error *error = replace_tag(&agent->tags, name, value);
    pthread_mutex_unlock(&lock);
    return error;
}

struct pyro_error *agent_copy_tags(const struct pyro_agent *agent, struct tags *out)
{
    pthread_mutex_lock(&lock);
    struct pyro_error *error = tags_copy(out, &agent->tags, NULL);
    pthread_mutex_unlock(&lock);
    return error;
}

static struct pyro_error *start(struct pyro_agent *agent)
{
    if (!agent->backends.all.len) {
        vec_deinit(&agent->backends.all);
        agent->backends = agent->fallback;
        agent->fallback = (struct backends){0};
    }
    TRY(backends_start(&agent->backends));
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_exit);
    pthread_mutex_lock(&lock);
    struct pyro_error *error = start_thread(agent);
    pthread_mutex_unlock(&lock);
    if (error)
        backends_abandon(&agent->backends);
    return error;
}

struct pyro_error *agent_start(struct pyro_agent *agent)
{
    if (!claim(agent))
        return error_new(PYRO_ERROR_INVALID, "the agent is already running");
    struct pyro_error *error = start(agent);
    if (error)
        set_state(agent, AGENT_IDLE);
    return error;
}

// Called with the lock held.
static struct pyro_error *stop(struct pyro_agent *agent)
{
    if (is_own_thread(agent))
        return error_new(PYRO_ERROR_INVALID, "an agent cannot be stopped from its own callback");
    while (agent->state == AGENT_STOPPING) // at exit(), on another thread
        pthread_cond_wait(&state_changed, &lock);
    return agent->state == AGENT_RUNNING ? stop_thread(agent, false) : NULL;
}

struct pyro_error *agent_stop(struct pyro_agent *agent)
{
    pthread_mutex_lock(&lock);
    struct pyro_error *error = stop(agent);
    pthread_mutex_unlock(&lock);
    return error;
}

// Returns false if it is the agent's own thread that asks.
static bool stop_and_unlist(struct pyro_agent *agent)
{
    pthread_mutex_lock(&lock);
    pyro_error_destroy(stop(agent));
    bool is_idle = agent->state == AGENT_IDLE;
    struct pyro_agent **link = &agents;
    while (*link && *link != agent)
        link = &(*link)->next;
    if (is_idle && *link)
        *link = agent->next;
    pthread_mutex_unlock(&lock);
    return is_idle;
}

void agent_destroy(struct pyro_agent *agent)
{
    if (!agent || !stop_and_unlist(agent))
        return;
    backends_deinit(&agent->backends);
    backends_deinit(&agent->fallback);
    delivery_deinit(&agent->delivery);
    tags_deinit(&agent->tags);
    sem_destroy(&agent->wake);
    free(agent);
}

const char *agent_url(const struct pyro_agent *agent)
{
    return uploader_url(agent->delivery.uploader);
}
