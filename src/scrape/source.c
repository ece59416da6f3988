#include "scrape/source.h"

#include "base/hash.h"
#include "scrape/target_table.h"

void *source_create(struct source_list *sources, const struct scrape_job *job, size_t size,
                    void (*stop)(struct source *source))
{
    struct source *source = arena_calloc(&sources->arena, 1, size);
    if (source) {
        *source = (struct source){sources->context, job, stop, sources->first};
        sources->first = source;
    }
    return source;
}

struct pyro_error *source_publish(const struct source *source, uint64_t key,
                                  const struct target_list *list)
{
    return target_table_set(source->context, source->job, hash_u64((uintptr_t)source) ^ key, list);
}

void source_withdraw(const struct source *source, uint64_t key)
{
    pyro_error_destroy(source_publish(source, key, NULL));
}

void source_report(const struct source *source, const char *what, bool *is_failing,
                   struct pyro_error *error)
{
    struct scrape_context *context = source->context;
    if (error) {
        pthread_mutex_lock(&context->lock);
        context->counters.discovery_failures++;
        pthread_mutex_unlock(&context->lock);
        log_at(context->options.log, *is_failing ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN,
               "job %s: %s: %s; its targets stay as they were", source->job->name, what,
               pyro_error_message(error));
    } else if (*is_failing) {
        log_info(context->options.log, "job %s: %s can be read again", source->job->name, what);
    }
    *is_failing = error;
    pyro_error_destroy(error);
}
