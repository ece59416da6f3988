#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/thread.h"

enum {
    MOST_THREADS = 64
};

struct crew {
    size_t count;
    struct pyro_error *(*task)(void *context, size_t index);
    void *context;
    atomic_size_t next;
    _Atomic(struct pyro_error *) first_error;
};

static void *work(void *argument)
{
    struct crew *crew = argument;
    for (size_t index; !crew->first_error && (index = crew->next++) < crew->count;) {
        struct pyro_error *error = crew->task(crew->context, index), *none = NULL;
        if (error && !atomic_compare_exchange_strong(&crew->first_error, &none, error))
            pyro_error_destroy(error);
    }
    return NULL;
}

struct pyro_error *
parallel_run(size_t count, struct pyro_error *(*task)(void *context, size_t index), void *context)
{
    struct crew crew = {count, task, context};
    cpu_set_t cpus;
    size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) ? MOST_THREADS : CPU_COUNT(&cpus);
    pthread_t helpers[MOST_THREADS];
    size_t started = 0;
    for (; started + 1 < MIN(MIN(cores, count), MOST_THREADS); started++) {
        AUTO(error_release)
        struct pyro_error *error = thread_start("pyro-parallel", work, &crew, &helpers[started]);
        if (error) // the others do its share
            break;
    }
    work(&crew);
    while (started)
        pthread_join(helpers[--started], NULL);
    return crew.first_error;
}
