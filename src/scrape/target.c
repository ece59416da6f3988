#include "scrape/target.h"

#include "base/clock.h"
#include "base/hash.h"
#include "store/store.h"

struct feed_reply {
    struct reply reply;
    struct feed *feed;
    struct scrape_time time;
};

static void let_go(struct target *target)
{
    if (--target->holds)
        return;
    for (size_t i = 0; i < target->plan.profiles.len; i++) {
        cumulative_deinit(&target->feeds[i].baseline);
        pyro_error_destroy(target->feeds[i].last_error);
    }
    target_plan_deinit(&target->plan);
    buf_deinit(&target->labels_json);
    free(target);
}

// Takes ownership of `error`.
static void record(struct feed *feed, struct scrape_time time, size_t bytes,
                   struct pyro_error *error)
{
    struct scrape_context *context = feed->target->context;
    const char *job = feed->target->job->name, *url = feed->profile->shown_url;
    if (error && feed->health != HEALTH_DOWN)
        log_warn(context->options.log, "job %s: scraping %s: %s", job, url,
                 pyro_error_message(error));
    else if (!error && feed->health == HEALTH_DOWN)
        log_info(context->options.log, "job %s: %s is up again", job, url);

    pthread_mutex_lock(&context->lock);
    context->counters.scrapes++;
    context->counters.failed_scrapes += !!error;
    context->counters.received_bytes += bytes;
    feed->health = error ? HEALTH_DOWN : HEALTH_UP;
    feed->last = time;
    pyro_error_destroy(feed->last_error);
    feed->last_error = error;
    pthread_mutex_unlock(&context->lock);
}

static void begin_scrape(uv_timer_t *timer);

// A scrape that ends late is followed at once, so one CPU profile begins where the last ended.
static void schedule(struct feed *feed)
{
    // A baseline takes one reply at a time.
    feed->is_held_up = feed->backlog > (feed->profile->is_delta ? 1 : 0);
    if (feed->is_held_up)
        return;
    uint64_t now_ms = uv_now(feed->timer.loop);
    feed->due_ms = MAX(feed->due_ms, now_ms);
    uv_timer_start(&feed->timer, begin_scrape, feed->due_ms - now_ms, 0);
}

static void on_digested(struct reply *reply)
{
    AUTO_FREE struct feed_reply *done = CONTAINER_OF(reply, struct feed_reply, reply);
    struct feed *feed = done->feed;
    if (!feed->target->is_stopped)
        record(feed, done->time, reply->body.len, TAKE(reply->error));
    feed->backlog--;
    if (!feed->target->is_stopped && feed->is_held_up)
        schedule(feed);
    pyro_error_destroy(reply->error);
    buf_deinit(&reply->body);
    let_go(feed->target);
}

static struct pyro_error *submit_reply(struct feed *feed, struct scrape_time time)
{
    struct target *target = feed->target;
    struct feed_reply *done = malloc(sizeof *done);
    if (!done)
        return error_no_memory();
    *done = (struct feed_reply){{.tenant = target->tenant,
                                 .target = &target->plan,
                                 .profile = feed->profile,
                                 .baseline = &feed->baseline,
                                 .body = feed->fetch.body,
                                 .start_ns = time.start_ns,
                                 .on_done = on_digested},
                                feed,
                                time};
    feed->fetch.body = (struct buf){0};
    feed->backlog++;
    target->holds++;
    digester_submit(&target->context->digester, &done->reply);
    return NULL;
}

// It is asked at both ends of a scrape, so that two nodes never store the same stretch of time.
static bool leave_to_another_node(struct feed *feed)
{
    struct target *target = feed->target;
    if (store_has_duty(target->context->options.store, target->job->duty, feed->profile->shown_url))
        return false;
    cumulative_deinit(&feed->baseline); // which the digester has no use for now
    pthread_mutex_lock(&target->context->lock);
    feed->health = HEALTH_ELSEWHERE;
    pyro_error_destroy(TAKE(feed->last_error));
    pthread_mutex_unlock(&target->context->lock);
    schedule(feed);
    return true;
}

static void on_fetched(struct fetch *fetch, struct pyro_error *error)
{
    struct feed *feed = CONTAINER_OF(fetch, struct feed, fetch);
    if (leave_to_another_node(feed)) {
        pyro_error_destroy(error);
        return;
    }
    struct scrape_time time = {feed->start_ns, clock_monotonic_ns() - feed->started_at};
    if (error && pyro_error_code(error) == PYRO_ERROR_LIMIT && fetch->status == 200)
        error = error_advise(error, "see body-size-limit and --max-decoded-mib");
    error = error ?: submit_reply(feed, time);
    if (error)
        record(feed, time, 0, error);
    schedule(feed);
}

static void begin_scrape(uv_timer_t *timer)
{
    struct feed *feed = CONTAINER_OF(timer, struct feed, timer);
    struct target *target = feed->target;
    size_t most = target->context->options.max_decoded_bytes;
    const struct fetch_request request = {.url = feed->profile->url,
                                          .http = &target->job->http,
                                          .timeout_ns = feed->profile->timeout_ns,
                                          .body_limit = MIN(target->job->body_limit ?: most, most),
                                          .on_done = on_fetched};
    feed->due_ms += target->plan.interval_ns / NS_PER_MS;
    if (leave_to_another_node(feed))
        return;
    feed->start_ns = clock_wall_ns();
    feed->started_at = clock_monotonic_ns();
    struct pyro_error *error = fetch_start(&target->context->fetcher, &feed->fetch, &request);
    if (error)
        on_fetched(&feed->fetch, error);
}

static void start_feed(struct target *target, size_t index)
{
    const struct target_plan *plan = &target->plan;
    struct feed *feed = &target->feeds[index];
    feed->target = target;
    feed->profile = &plan->profiles.items[index];
    feed->baseline.detects_restarts = true;
    uv_timer_init(&target->context->loop, &feed->timer);
    target->holds++;
    if (plan->fault) {
        feed->health = HEALTH_DOWN;
        return;
    }
    // Each feed has a moment of its own within the interval, which evens out the load.
    uint64_t offset_ms = hash_u64(plan->identity + index) % (plan->interval_ns / NS_PER_MS);
    feed->due_ms = uv_now(feed->timer.loop) + offset_ms;
    schedule(feed);
}

struct target *target_start(struct scrape_context *context, const struct scrape_job *job,
                            struct target_plan *plan)
{
    struct target *target = calloc(1, sizeof *target + plan->profiles.len * sizeof(struct feed));
    if (!target)
        return NULL;
    target->context = context;
    target->job = job;
    target->tenant = job->tenant ?: context->options.default_tenant;
    target->plan = *plan;
    *plan = (struct target_plan){0};
    for (size_t i = 0; i < target->plan.profiles.len; i++)
        start_feed(target, i);
    return target;
}

static void on_timer_closed(uv_handle_t *timer)
{
    let_go(CONTAINER_OF(timer, struct feed, timer)->target);
}

void target_stop(struct target *target)
{
    target->is_stopped = true;
    for (size_t i = 0; i < target->plan.profiles.len; i++) {
        fetch_cancel(&target->feeds[i].fetch);
        uv_close((uv_handle_t *)&target->feeds[i].timer, on_timer_closed);
    }
}
