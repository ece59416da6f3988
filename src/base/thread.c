#include "base/thread.h"

#include <signal.h>
#include <sys/prctl.h>

THREAD_LOCAL unsigned profiler_depth;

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
    return start.run(start.argument);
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
    int errnum = pthread_create(out, NULL, begin, start);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    if (!errnum)
        return NULL;
    free(start);
    return error_errno(errnum, "starting the thread %s", name);
}
