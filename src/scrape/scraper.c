// One thread runs discovery and every fetch, and libuv's workers decode and store the replies.
#include "scrape/scraper.h"

#include "base/hash.h"
#include "base/thread.h"
#include "scrape/source.h"
#include "scrape/target_report.h"
#include "scrape/target_table.h"

struct scraper {
    struct scrape_context context;
    struct source_list sources;
    uv_async_t stop_request;
    pthread_t thread;
};

static void close_handle(uv_handle_t *handle, void *unused)
{
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

// The loop ends once the handles are closed and the workers are done.
static void wind_down(uv_async_t *stop_request)
{
    struct scraper *scraper = CONTAINER_OF(stop_request, struct scraper, stop_request);
    for (struct source *source = scraper->sources.first; source; source = source->next)
        source->stop(source);
    target_table_clear(&scraper->context);
    digester_stop(&scraper->context.digester);
    fetcher_deinit(&scraper->context.fetcher);
    uv_walk(&scraper->context.loop, close_handle, NULL);
}

static void *run(void *argument)
{
    struct scraper *scraper = argument;
    uv_run(&scraper->context.loop, UV_RUN_DEFAULT);
    return NULL;
}

static void destroy(struct scraper *scraper)
{
    uv_loop_close(&scraper->context.loop);
    map_deinit(&scraper->context.targets);
    pthread_mutex_destroy(&scraper->context.lock);
    arena_deinit(&scraper->sources.arena);
    free(scraper);
}

static struct pyro_error *start_job(struct scraper *scraper, const struct scrape_job *job)
{
    TRY(target_table_set(&scraper->context, job, hash_u64((uintptr_t)job), &job->static_targets));
    vec_each (files, &job->files)
        TRY(file_source_start(&scraper->sources, job, files));
    vec_each (service, &job->services)
        TRY(http_source_start(&scraper->sources, job, service));
    vec_each (cluster, &job->clusters)
        TRY(kube_source_start(&scraper->sources, job, cluster));
    return NULL;
}

static struct pyro_error *start(struct scraper *scraper)
{
    struct scrape_context *context = &scraper->context;
    int status = uv_async_init(&context->loop, &scraper->stop_request, wind_down);
    if (status)
        return error_errno(-status, "starting the scraper");
    TRY(fetcher_init(&context->fetcher, &context->loop));
    vec_each (job, &context->options.config->jobs)
        TRY(error_wrap(start_job(scraper, job), "job %s", job->name));
    return thread_start("pyro-scrape", run, scraper, &scraper->thread);
}

struct pyro_error *scraper_start(const struct scraper_options *options, struct scraper **out)
{
    *out = NULL;
    if (!options->config)
        return NULL;
    struct scraper *scraper = calloc(1, sizeof *scraper);
    if (!scraper)
        return error_no_memory();
    struct scrape_context *context = &scraper->context;
    int status = uv_loop_init(&context->loop);
    if (status) {
        free(scraper);
        return error_errno(-status, "starting the scraper");
    }
    context->options = *options;
    context->digester =
        (struct digester){&context->loop, options->store, options->max_decoded_bytes};
    pthread_mutex_init(&context->lock, NULL);
    scraper->sources.context = context;

    struct pyro_error *error = start(scraper);
    if (error) {
        wind_down(&scraper->stop_request);
        run(scraper);
        destroy(scraper);
        return error;
    }
    *out = scraper;
    return NULL;
}

void scraper_stop(struct scraper *scraper)
{
    if (!scraper)
        return;
    uv_async_send(&scraper->stop_request);
    pthread_join(scraper->thread, NULL);
    destroy(scraper);
}

struct scraper_counters scraper_counters(struct scraper *scraper)
{
    if (!scraper)
        return (struct scraper_counters){0};
    pthread_mutex_lock(&scraper->context.lock);
    struct scraper_counters counters = scraper->context.counters;
    targets_count(&scraper->context, &counters);
    pthread_mutex_unlock(&scraper->context.lock);
    return counters;
}

struct pyro_error *scraper_write_targets(struct scraper *scraper, const char *tenant,
                                         struct buf *out)
{
    if (!scraper) {
        buf_puts(out, "[]");
        return buf_error(out);
    }
    pthread_mutex_lock(&scraper->context.lock);
    struct pyro_error *error = targets_write(&scraper->context, tenant, out);
    pthread_mutex_unlock(&scraper->context.lock);
    return error;
}
