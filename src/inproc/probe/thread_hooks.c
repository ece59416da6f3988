// Hooks that sample new threads from their start, and keep ticks coming whatever the program does
// with its signals.
#include <errno.h>

#include "inproc/probe/hooks.h"
#include "inproc/probe/signals.h"

static void *begin_thread(void *record)
{
    struct probe_thread *thread = record;
    thread_arrive(thread);
    return thread->routine(thread->argument);
}

HOOK(int, pthread_create,
     (pthread_t * id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument))
{
    bool is_sampled = (PROBE(kinds) & (PYRO_CPU | PYRO_WALL)) && !profiler_depth;
    struct probe_thread *thread = is_sampled ? thread_promise() : NULL;
    if (!thread)
        return REAL(pthread_create)(id, attributes, routine, argument);
    thread->routine = routine;
    thread->argument = argument;
    int errnum = REAL(pthread_create)(id, attributes, begin_thread, thread);
    if (errnum)
        thread->tid = 0;
    return errnum;
}

static const sigset_t *spare_ticks(int how, const sigset_t *mask, sigset_t *copy)
{
    if (!mask || profiler_depth)
        return mask;
    *copy = *mask;
    if (how == SIG_UNBLOCK)
        signals_release_ticks(copy);
    else
        signals_spare_ticks(copy);
    return copy;
}

HOOK(int, pthread_sigmask, (int how, const sigset_t *mask, sigset_t *former))
{
    sigset_t copy;
    return REAL(pthread_sigmask)(how, spare_ticks(how, mask, &copy), former);
}

HOOK(int, sigprocmask, (int how, const sigset_t *mask, sigset_t *former))
{
    sigset_t copy;
    return REAL(sigprocmask)(how, spare_ticks(how, mask, &copy), former);
}

HOOK(int, sigaction, (int number, const struct sigaction *action, struct sigaction *former))
{
    if (number == tick_signal && signals_set_hosts_action(action, former))
        return 0;
    if (!action)
        return REAL(sigaction)(number, action, former);
    struct sigaction guarded = *action;
    signals_guard_handler(&guarded);
    return REAL(sigaction)(number, &guarded, former);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags,
                                sighandler_t (*real)(int, sighandler_t))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, former;
    if (number == tick_signal && signals_set_hosts_action(&action, &former))
        return former.sa_handler;
    return real(number, handler);
}

HOOK(sighandler_t, signal, (int number, sighandler_t handler))
{
    return set_handler(number, handler, SA_RESTART, REAL(signal));
}

// What signal() is in a program compiled as strict ISO C.
HOOK(sighandler_t, __sysv_signal, (int number, sighandler_t handler))
{
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER), REAL(__sysv_signal));
}

// The kernel kills a thread whose signal stack cannot take a tick, so such a thread keeps ours.
HOOK(int, sigaltstack, (const stack_t *stack, stack_t *former))
{
    bool is_too_small = stack && signals_stack_is_too_small(stack);
    struct probe_thread *thread = is_too_small ? thread_self() : this_thread;
    stack_t ours = {.ss_sp = thread ? thread->signal_stack : NULL, .ss_size = SIGNAL_STACK_SIZE};
    int result = REAL(sigaltstack)(is_too_small && thread ? &ours : stack, former);
    if (!result && stack && !is_too_small)
        signals_note_stack(stack);
    if (!result && former && thread && former->ss_sp == ours.ss_sp && !former->ss_flags)
        *former = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}

// PostgreSQL wakes its processes with SIGURG, which they keep blocked and read this way.
HOOK(int, signalfd, (int fd, const sigset_t *mask, int flags))
{
    int saved_errno = errno;
    if (mask && !profiler_depth)
        threads_make_way(mask);
    errno = saved_errno;
    return REAL(signalfd)(fd, mask, flags);
}

const struct hook thread_hooks[] = {
    HOOK_ENTRY(pthread_create), HOOK_ENTRY(pthread_sigmask), HOOK_ENTRY(sigprocmask),
    HOOK_ENTRY(sigaction),      HOOK_ENTRY(signal),          HOOK_ENTRY(__sysv_signal),
    HOOK_ENTRY(sigaltstack),    HOOK_ENTRY(signalfd),        {0},
};
