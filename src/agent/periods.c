// The agent's thread: it ends one period after another, and is the only one to call back the host.
#include <errno.h>

#include "agent/internal.h"
#include "profile/extract.h"

struct run {
    struct pyro_agent *agent;
    bool has_samples;
    struct pyro_error *first_loss;
};

static void note_loss(struct run *run, const char *name, struct pyro_error *error)
{
    if (!(error = error_wrap(error, "a profile of %s is lost", name)))
        return;
    log_at(&run->agent->log, run->first_loss ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, "%s",
           pyro_error_message(error));
    if (run->first_loss)
        pyro_error_destroy(error);
    else
        run->first_loss = error;
}

struct parcel {
    const struct delivery *delivery;
    const char *name;
    const struct tags *tags;
    struct buf *request;
};

// Pyroscope takes the service only from the labels of a series.
static struct pyro_error *add_service(void *context, const char *service,
                                      struct pyro_profile *profile)
{
    const struct parcel *parcel = context;
    AUTO(tags_deinit) struct tags tags = {0};
    TRY(tags_copy(&tags, parcel->tags, NULL));
    if (*service)
        TRY(tags_set(&tags, LABEL_SERVICE, service));
    return delivery_add(parcel->delivery, parcel->name, &tags, profile, parcel->request);
}

static struct pyro_error *collect(struct run *run, const struct pyro_backend *backend,
                                  int64_t end_ns, struct buf *request)
{
    struct pyro_agent *agent = run->agent;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(backend->collect(backend->context, &profile));
    if (!profile || !profile_sample_count(profile))
        return NULL;
    run->has_samples = true;
    // If the clock has stepped back, the period gets the time at which it ends.
    profile->time_ns = MIN(agent->period_start_ns, end_ns);
    profile->duration_ns = end_ns - profile->time_ns;
    AUTO(tags_deinit) struct tags tags = {0};
    TRY(agent_copy_tags(agent, &tags));
    if (agent->splits_services)
        return profile_split(profile, LABEL_SERVICE, add_service,
                             &(struct parcel){&agent->delivery, backend->name, &tags, request});
    return delivery_add(&agent->delivery, backend->name, &tags, profile, request);
}

// A period's profiles share one request, so that stopping takes one round trip.
static void end_period(struct run *run)
{
    struct pyro_agent *agent = run->agent;
    int64_t end_ns = clock_wall_ns();
    AUTO(buf_deinit) struct buf request = {0};
    vec_each (backend, &agent->backends.all)
        note_loss(run, backend->name, collect(run, backend, end_ns, &request));
    agent->period_start_ns = end_ns;
    if (request.len && !request.failed)
        uploader_send(agent->delivery.uploader, &request);
}

// It waits on the monotonic clock, so that a step of the wall clock or a suspend brings neither a
// long silence nor a burst. No period is very short, which leaves a new child alone as it sets up.
static void wait_for_period_end(struct pyro_agent *agent)
{
    int64_t left_ns = agent->interval_ns - clock_wall_ns() % agent->interval_ns;
    if (left_ns < agent->interval_ns / 10)
        left_ns += agent->interval_ns;
    struct timespec deadline = timespec_of_ns(clock_monotonic_ns() + left_ns);
    while (!agent->must_stop &&
           !TEMP_FAILURE_RETRY(sem_clockwait(&agent->wake, CLOCK_MONOTONIC, &deadline)))
        if (agent->delivery.uploader)
            uploader_log(agent->delivery.uploader, &agent->log);
}

void *agent_run_periods(void *argument)
{
    struct pyro_agent *agent = argument;
    struct run run = {agent};
    for (bool is_last = false; !is_last;) {
        wait_for_period_end(agent);
        is_last = agent->must_stop;
        if (is_last)
            backends_stop(&agent->backends);
        end_period(&run);
    }
    if (!run.has_samples && !run.first_loss)
        log_info(&agent->log, "nothing was uploaded, as no sample was taken");
    if (!agent->delivery.uploader)
        return run.first_loss;
    struct pyro_error *unsent = uploader_finish(agent->delivery.uploader, agent->stop_timeout_ns);
    uploader_log(agent->delivery.uploader, &agent->log);
    if (!unsent)
        return run.first_loss;
    pyro_error_destroy(run.first_loss);
    return unsent;
}
