// The list of processes, and the two threads that look after them. One reads maps as soon as they
// grow, since the lines of a perf map have no time but that. The other asks runtimes, and may wait.
#include "runtime/jit/jit.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "base/thread.h"
#include "runtime/jit/asking.h"
#include "runtime/jit/recognise.h"

enum {
    DEFAULT_MEMORY = 256 << 20,
    PAUSE_MS = 5, // so that a busy compiler does not wake us for each line
    LONGEST_WAIT_MS = 10 * 1000,
};

struct worker {
    struct jit *jit;
    /** Does what is due, and returns when more will be. */
    int64_t (*serve)(struct jit_code *code, int64_t now_ns);
    int wake_fd, changes_fd;
    pthread_t thread;
    bool has_thread;
};

struct jit {
    struct jit_shared shared;
    atomic_bool is_stopping;

    pthread_mutex_t lock; // guards the rest, and the codes' references
    VEC(struct jit_code *) codes;
    struct worker reader, asker;
};

static struct jit *jit_of(const struct jit_code *code)
{
    return CONTAINER_OF(code->shared, struct jit, shared);
}

struct jit_code *jit_ref(struct jit_code *code)
{
    pthread_mutex_lock(&jit_of(code)->lock);
    code->references++;
    pthread_mutex_unlock(&jit_of(code)->lock);
    return code;
}

void jit_unref(struct jit_code *code)
{
    if (!code)
        return;
    struct jit *jit = jit_of(code);
    pthread_mutex_lock(&jit->lock);
    bool is_last = !--code->references;
    for (size_t i = 0; is_last && i < jit->codes.len; i++)
        if (jit->codes.items[i] == code)
            vec_splice(&jit->codes, i, 1, 0);
    pthread_mutex_unlock(&jit->lock);
    if (!is_last)
        return;
    asking_undo(code);
    jit_code_destroy(code);
}

static int64_t serve_all(struct worker *worker)
{
    struct jit *jit = worker->jit;
    AUTO(vec_deinit) VEC(struct jit_code *) codes = {0};
    pthread_mutex_lock(&jit->lock);
    vec_each (code, &jit->codes)
        (*code)->references += vec_push(&codes, *code);
    pthread_mutex_unlock(&jit->lock);
    int64_t next_ns = INT64_MAX;
    vec_each (code, &codes) {
        int64_t due_ns = jit->is_stopping ? 0 : worker->serve(*code, clock_monotonic_ns());
        next_ns = MIN(next_ns, due_ns);
        jit_unref(*code);
    }
    return next_ns;
}

static void note_changes(struct jit *jit, int fd)
{
    struct inotify_event events[64]; // those of a file have no name after them
    ssize_t len = read(fd, events, sizeof events);
    pthread_mutex_lock(&jit->lock);
    for (ssize_t i = 0; i < len / (ssize_t)sizeof *events; i++)
        vec_each (code, &jit->codes)
            if (events[i].wd == (*code)->watches[MAP_PERF] ||
                events[i].wd == (*code)->watches[MAP_JITDUMP])
                (*code)->has_grown = true;
    pthread_mutex_unlock(&jit->lock);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct pollfd waits[] = {{worker->wake_fd, POLLIN}, {worker->changes_fd, POLLIN}};
    while (!worker->jit->is_stopping) {
        int64_t left_ms = (serve_all(worker) - clock_monotonic_ns()) / NS_PER_MS + 1;
        if (waits[1].revents)
            poll(waits, 1, PAUSE_MS);
        poll(waits, ARRAY_LEN(waits), (int)MIN(MAX(left_ms, 0), LONGEST_WAIT_MS));
        eventfd_read(worker->wake_fd, &(eventfd_t){0});
        if (waits[1].revents)
            note_changes(worker->jit, worker->changes_fd);
    }
    return NULL;
}

// Most targets generate no code, and need neither thread.
static void start_workers(struct jit *jit)
{
    struct worker *workers[] = {&jit->reader, &jit->asker};
    for (size_t i = 0; i < (jit->shared.options.may_attach ? ARRAY_LEN(workers) : 1); i++)
        if (!workers[i]->has_thread)
            workers[i]->has_thread =
                !log_failure(jit->shared.options.log, LOG_LEVEL_DEBUG,
                             thread_start("pyro-jit", work, workers[i], &workers[i]->thread));
}

static struct jit_code *find_or_add(struct jit *jit, pid_t pid)
{
    struct jit_code *code = jit_code_create(&jit->shared, pid), *known = NULL;
    if (!code)
        return NULL;
    pthread_mutex_lock(&jit->lock);
    vec_each (other, &jit->codes)
        if (jit_target_is_same(&(*other)->target, &code->target))
            known = *other;
    if (!known && vec_push(&jit->codes, code))
        known = TAKE(code);
    if (known)
        known->references++;
    start_workers(jit);
    pthread_mutex_unlock(&jit->lock);
    jit_code_destroy(code);
    return known;
}

void jit_notice(struct jit *jit, struct jit_code **code, pid_t pid,
                const struct mapped_region *region)
{
    if (!jit)
        return;
    if (!*code && jit_is_sign_of_generating(region))
        *code = find_or_add(jit, pid);
    if (*code && jit_code_notice(*code, region))
        eventfd_write(jit->reader.wake_fd, 1);
}

struct pyro_error *jit_create(const struct jit_options *options, struct jit **out)
{
    struct jit *jit = calloc(1, sizeof *jit);
    if (!jit)
        return error_no_memory();
    pthread_mutex_init(&jit->lock, NULL);
    // Without any of these descriptors, maps are still read whenever samples come.
    jit->reader = (struct worker){jit, jit_code_tend, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                  inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
    jit->asker = (struct worker){jit, asking_tend, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), -1};
    jit->shared =
        (struct jit_shared){*options, clock_wall_ns(), jit->reader.changes_fd, jit->asker.wake_fd};
    jit->shared.options.memory_limit = options->memory_limit ?: DEFAULT_MEMORY;
    *out = jit;
    return NULL;
}

static void worker_deinit(struct worker *worker)
{
    eventfd_write(worker->wake_fd, 1);
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    close_fd(&worker->wake_fd);
    close_fd(&worker->changes_fd);
}

void jit_destroy(struct jit *jit)
{
    if (!jit)
        return;
    jit->is_stopping = true;
    worker_deinit(&jit->asker);
    worker_deinit(&jit->reader);
    vec_deinit(&jit->codes);
    pthread_mutex_destroy(&jit->lock);
    free(jit);
}
