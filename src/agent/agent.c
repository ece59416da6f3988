#include "agent/agent.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "agent/push_request.h"
#include "base/thread.h"

struct pyro_agent {
    struct tags tags;
    int64_t interval_ns, stop_timeout_ns;
    struct log log;
    struct uploader *uploader;
    VEC(struct pyro_backend) backends;

    bool is_running;
    pthread_t thread;
    sem_t stop;
    int64_t period_start_ns; // on the wall clock
    bool has_uploaded, has_failed;
};

struct pyro_error *agent_create(const struct agent_options *options, struct pyro_agent **out)
{
    AUTO(agent_release) struct pyro_agent *agent = calloc(1, sizeof *agent);
    if (!agent)
        return error_no_memory();
    *agent = (struct pyro_agent){
        .interval_ns = options->interval_ns, options->stop_timeout_ns, options->log};
    sem_init(&agent->stop, 0, 0);
    vec_each (tag, &options->tags->labels)
        TRY(tags_set(&agent->tags, tag->name, tag->value));
    TRY(uploader_create(&options->upload, &agent->log, &agent->uploader));
    *out = TAKE(agent);
    return NULL;
}

struct pyro_error *agent_add_backend(struct pyro_agent *agent, const struct pyro_backend *backend)
{
    if (vec_push(&agent->backends, *backend))
        return NULL;
    if (backend->destroy)
        backend->destroy(backend->context);
    return error_no_memory();
}

static struct pyro_error *upload(struct pyro_agent *agent, const struct pyro_backend *backend,
                                 int64_t now_ns)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(backend->collect(backend->context, &profile));
    if (!profile || !profile_sample_count(profile))
        return NULL;
    // If the clock has stepped back, the period gets the time at which it ends.
    profile->time_ns = MIN(agent->period_start_ns, now_ns);
    profile->duration_ns = now_ns - profile->time_ns;
    AUTO(buf_deinit) struct buf body = {0};
    TRY(push_request_write(backend->name, &agent->tags, profile, &body));
    uploader_send(agent->uploader, &body);
    agent->has_uploaded = true;
    return NULL;
}

// Returns whether the agent was stopped first. It waits on the monotonic clock, so that a step of
// the wall clock or a suspend brings neither a long silence nor a burst.
static bool wait_for_period_end(struct pyro_agent *agent)
{
    int64_t left_ns = agent->interval_ns - clock_wall_ns() % agent->interval_ns;
    struct timespec deadline = timespec_of_ns(clock_monotonic_ns() + left_ns);
    return !TEMP_FAILURE_RETRY(sem_clockwait(&agent->stop, CLOCK_MONOTONIC, &deadline));
}

static void *run(void *argument)
{
    struct pyro_agent *agent = argument;
    for (bool is_last = false; !is_last;) {
        is_last = wait_for_period_end(agent);
        vec_each (backend, &agent->backends)
            if (is_last && backend->stop)
                backend->stop(backend->context);
        int64_t now_ns = clock_wall_ns();
        vec_each (backend, &agent->backends) {
            struct pyro_error *error =
                error_wrap(upload(agent, backend, now_ns), "a profile is lost");
            agent->has_failed |= log_failure(
                &agent->log, agent->has_failed ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, error);
        }
        agent->period_start_ns = now_ns;
    }
    if (!agent->has_uploaded && !agent->has_failed)
        log_info(&agent->log, "nothing was uploaded, as the program used no CPU time");
    return NULL;
}

struct pyro_error *agent_start(struct pyro_agent *agent)
{
    vec_each (backend, &agent->backends)
        if (backend->start)
            TRY(backend->start(backend->context));
    agent->period_start_ns = clock_wall_ns();
    TRY(thread_start("pyro-agent", run, agent, &agent->thread));
    agent->is_running = true;
    return NULL;
}

struct pyro_error *agent_stop(struct pyro_agent *agent)
{
    if (!agent->is_running)
        return NULL;
    agent->is_running = false;
    sem_post(&agent->stop);
    pthread_join(agent->thread, NULL);
    uploader_flush(agent->uploader, agent->stop_timeout_ns);
    return NULL;
}

void agent_destroy(struct pyro_agent *agent)
{
    if (!agent)
        return;
    pyro_error_destroy(agent_stop(agent));
    uploader_destroy(agent->uploader);
    vec_each (backend, &agent->backends)
        if (backend->destroy)
            backend->destroy(backend->context);
    vec_deinit(&agent->backends);
    tags_deinit(&agent->tags);
    sem_destroy(&agent->stop);
    free(agent);
}

const char *agent_url(const struct pyro_agent *agent)
{
    return uploader_url(agent->uploader);
}
