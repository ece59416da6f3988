#include "api/interpreter_profiler.h"

#include <errno.h>

#include "base/clock.h"
#include "base/thread.h"
#include "inproc/kinds.h"
#include "inproc/probe/tags.h"
#include "profile/merge.h"
#include "runtime/poller.h"

struct interpreter_profiler {
    struct interpreter_profiler *next;
    struct poller_options options;
    struct poller *poller;                     // NULL once it has stopped
    struct pyro_profile *gathered[KIND_COUNT]; // since the last reset; NULL for nothing
    bool follows_forks;
};

// Guards the list and every profiler on it, so that a fork finds them all in order.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct interpreter_profiler *profilers;

// A thread that was cancelled in here would keep the lock for ever.
static int enter(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    profiler_depth++;
    pthread_mutex_lock(&lock);
    return cancel_state;
}

static void leave(const int *cancel_state)
{
    pthread_mutex_unlock(&lock);
    profiler_depth--;
    pthread_setcancelstate(*cancel_state, NULL);
}
#define LOCK_PROFILERS AUTO(leave) __attribute__((unused)) int cancel_state_ = enter()

static void read_tags(pid_t tid, struct buf *out)
{
    char bytes[MAX_TAG_BYTES];
    buf_append(out, bytes, thread_tags_copy(tid, bytes));
}

static struct poller_options options_of(const struct pyro_profiler_opts *opts)
{
    bool with_subprocesses = opts->flags & PYRO_PROFILER_SUBPROCESSES;
    return (struct poller_options){
        .pid = (pid_t)opts->pid ?: getpid(),
        .with_subprocesses = with_subprocesses,
        .is_patient = with_subprocesses,
        .kinds = opts->kinds,
        .hz = opts->hz,
        .max_depth = opts->max_depth,
        .only_lock_holder = opts->flags & PYRO_PROFILER_GIL_ONLY,
        .with_threads = !(opts->flags & PYRO_PROFILER_NO_THREADS),
        .read_tags = read_tags,
        .is_guest = true,
    };
}

struct pyro_error *interpreter_profiler_start(const struct pyro_profiler_opts *opts,
                                              struct interpreter_profiler **out)
{
    LOCK_PROFILERS;
    AUTO_FREE struct interpreter_profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return error_no_memory();
    profiler->options = options_of(opts);
    profiler->follows_forks = !opts->pid && !profiler->options.with_subprocesses;
    TRY(poller_create(&profiler->options, &profiler->poller));
    profiler->next = profilers;
    *out = profilers = TAKE(profiler);
    return NULL;
}

static struct pyro_error *gather(struct interpreter_profiler *profiler, const struct kind *kind)
{
    struct pyro_profile **gathered = &profiler->gathered[kind_index(kind)];
    if (!profiler->poller)
        return *gathered ? NULL
                         : kind_create_profile(kind, NS_PER_SEC / profiler->options.hz, gathered);
    AUTO(profile_release) struct pyro_profile *latest = NULL;
    TRY(poller_collect(profiler->poller, kind->bit, &latest));
    if (*gathered)
        return profile_merge(*gathered, latest);
    *gathered = TAKE(latest);
    return NULL;
}

struct pyro_error *interpreter_profiler_report(struct interpreter_profiler *profiler,
                                               enum pyro_kind kind, bool reset,
                                               struct pyro_profile **out)
{
    LOCK_PROFILERS;
    TRY(gather(profiler, kind_of(kind)));
    struct pyro_profile **gathered = &profiler->gathered[kind_index(kind_of(kind))];
    if (reset) {
        *out = TAKE(*gathered);
        return NULL;
    }
    AUTO(profile_release) struct pyro_profile *copy = NULL;
    TRY(profile_create(&copy));
    TRY(profile_merge(copy, *gathered));
    *out = TAKE(copy);
    return NULL;
}

void interpreter_profiler_stop(struct interpreter_profiler *profiler)
{
    LOCK_PROFILERS;
    if (!profiler->poller)
        return;
    poller_stop(profiler->poller);
    each_kind(kind, profiler->options.kinds) pyro_error_destroy(gather(profiler, kind));
    poller_destroy(TAKE(profiler->poller));
}

static void forget_gathered(struct interpreter_profiler *profiler)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        profile_destroy(TAKE(profiler->gathered[i]));
}

void interpreter_profiler_destroy(struct interpreter_profiler *profiler)
{
    if (!profiler)
        return;
    LOCK_PROFILERS;
    struct interpreter_profiler **link = &profilers;
    while (*link != profiler)
        link = &(*link)->next;
    *link = profiler->next;
    poller_destroy(profiler->poller);
    forget_gathered(profiler);
    free(profiler);
}

static void before_fork(void)
{
    INSIDE_PROFILER;
    pthread_mutex_lock(&lock);
}

static void after_fork_in_parent(void)
{
    INSIDE_PROFILER;
    pthread_mutex_unlock(&lock);
}

// The parent's poller is left as it is. Its thread may have been in the middle of any change, and
// its descriptors' numbers mean other files here.
static void restart_in_child(struct interpreter_profiler *profiler)
{
    forget_gathered(profiler);
    if (!TAKE(profiler->poller) || !profiler->follows_forks)
        return;
    profiler->options.pid = getpid();
    pyro_error_destroy(poller_create_without_waiting(&profiler->options, &profiler->poller));
}

static void after_fork_in_child(void)
{
    INSIDE_PROFILER;
    int saved_errno = errno;
    for (struct interpreter_profiler *profiler = profilers; profiler; profiler = profiler->next)
        restart_in_child(profiler);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

// After the engine's, which waits for the allocator's, and before any agent's.
__attribute__((constructor(103))) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
