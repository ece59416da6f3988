#include "base/thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

THREAD_LOCAL unsigned profiler_depth;

static _Atomic pid_t own_threads[128];
static atomic_int starting_threads;

// Returns whether a slot held `from`.
static bool replace_own_thread(pid_t from, pid_t to)
{
    for (size_t i = 0; i < ARRAY_LEN(own_threads); i++) {
        pid_t expected = from;
        if (atomic_load(&own_threads[i]) == from &&
            atomic_compare_exchange_strong(&own_threads[i], &expected, to))
            return true;
    }
    return false;
}

bool thread_is_ours(pid_t tid)
{
    return replace_own_thread(tid, tid);
}

bool thread_may_be_starting(void)
{
    return starting_threads > 0;
}

struct start {
    const char *name;
    void *(*run)(void *);
    void *argument;
};

static void *begin(void *argument)
{
    profiler_depth = 1;
    struct start start = *(struct start *)argument;
    free(argument);
    prctl(PR_SET_NAME, start.name);
    replace_own_thread(0, gettid());
    starting_threads--;
    void *result = start.run(start.argument);
    replace_own_thread(gettid(), 0);
    return result;
}

struct pyro_error *thread_start(const char *name, void *(*run)(void *), void *argument,
                                pthread_t *out)
{
    INSIDE_PROFILER;
    struct start *start = malloc(sizeof *start);
    if (!start)
        return error_no_memory();
    *start = (struct start){name, run, argument};
    sigset_t all, former;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &former);
    starting_threads++;
    int errnum = pthread_create(out, NULL, begin, start);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (!errnum)
        return NULL;
    starting_threads--;
    free(start);
    return error_errno(errnum, "starting the thread %s", name);
}
