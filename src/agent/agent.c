#include "agent/agent.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "agent/push_request.h"
#include "base/clock.h"

#define COLLECT_TIME_NS (10 * NS_PER_SEC)

struct agent {
    const struct tags *tags;
    int64_t interval_ns;
    const struct log *log;
    struct uploader *uploader;

    struct backend *backend; // NULL until the thread runs
    pthread_t thread;
    sem_t stop;
    int64_t period_start_ns; // on the wall clock
    bool has_uploaded, has_failed;
};

struct pyro_error *agent_create(const struct agent_options *options, struct agent **out)
{
    AUTO(agent_release) struct agent *agent = calloc(1, sizeof *agent);
    if (!agent)
        return error_no_memory();
    *agent = (struct agent){options->tags, options->interval_ns, options->upload.log};
    sem_init(&agent->stop, 0, 0);
    TRY(uploader_create(&options->upload, &agent->uploader));
    *out = TAKE(agent);
    return NULL;
}

static struct pyro_error *upload_period(struct agent *agent, bool is_last)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    int64_t now_ns = clock_wall_ns();
    // If the clock has stepped back, the period gets the time at which it ends.
    profile->time_ns = MIN(agent->period_start_ns, now_ns);
    profile->duration_ns = now_ns - profile->time_ns;
    agent->period_start_ns = now_ns;
    TRY(agent->backend->collect(agent->backend, is_last, clock_monotonic_ns() + COLLECT_TIME_NS,
                                profile));
    if (!profile_sample_count(profile))
        return NULL;
    AUTO(buf_deinit) struct buf body = {0};
    TRY(push_request_write(agent->backend->name, agent->tags, profile, &body));
    uploader_send(agent->uploader, &body);
    agent->has_uploaded = true;
    return NULL;
}

// Returns whether the agent was stopped first. It waits on the monotonic clock, so that a step of
// the wall clock or a suspend brings neither a long silence nor a burst.
static bool wait_for_period_end(struct agent *agent)
{
    int64_t left_ns = agent->interval_ns - clock_wall_ns() % agent->interval_ns;
    struct timespec deadline = timespec_of_ns(clock_monotonic_ns() + left_ns);
    return !TEMP_FAILURE_RETRY(sem_clockwait(&agent->stop, CLOCK_MONOTONIC, &deadline));
}

static void *run(void *argument)
{
    struct agent *agent = argument;
    for (bool is_last = false; !is_last;) {
        is_last = wait_for_period_end(agent);
        struct pyro_error *error = error_wrap(upload_period(agent, is_last), "a profile is lost");
        agent->has_failed |=
            log_failure(agent->log, agent->has_failed ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, error);
    }
    if (!agent->has_uploaded && !agent->has_failed)
        log_info(agent->log, "nothing was uploaded, as the program used no CPU time");
    return NULL;
}

struct pyro_error *agent_start(struct agent *agent, struct backend *backend)
{
    agent->backend = backend;
    agent->period_start_ns = clock_wall_ns();
    int errnum = pthread_create(&agent->thread, NULL, run, agent);
    if (errnum)
        agent->backend = NULL;
    return errnum ? error_errno(errnum, "starting the agent's thread") : NULL;
}

void agent_destroy(struct agent *agent)
{
    if (!agent)
        return;
    if (agent->backend) {
        sem_post(&agent->stop);
        pthread_join(agent->thread, NULL);
        uploader_flush(agent->uploader);
    }
    uploader_destroy(agent->uploader);
    sem_destroy(&agent->stop);
    free(agent);
}

const char *agent_url(const struct agent *agent)
{
    return uploader_url(agent->uploader);
}
