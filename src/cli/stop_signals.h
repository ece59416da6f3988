// The signals of a command that serves until it is stopped.
#pragma once

#include <signal.h>

/** Call it before any thread starts, so that only sigwait() on the result sees them. */
static inline sigset_t block_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signals;
}
