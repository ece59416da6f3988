#include "store/flushes.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

#define INTERPOSES __attribute__((visibility("default")))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool holds, is_held;
static _Atomic size_t count, first_failure, last_failure, fatal;

static void set_hold(bool value)
{
    pthread_mutex_lock(&lock);
    holds = value;
    is_held = false;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

void flushes_reset(void)
{
    count = first_failure = last_failure = fatal = 0;
    set_hold(false);
}

size_t flushes_count(void)
{
    return count;
}

void flushes_fail(size_t first, size_t last)
{
    first_failure = first;
    last_failure = last;
}

void flushes_kill_at(size_t number)
{
    fatal = number;
}

void flushes_hold(void)
{
    set_hold(true);
}

void flushes_wait_until_held(void)
{
    pthread_mutex_lock(&lock);
    while (!is_held)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}

static int flush(long call, int fd)
{
    size_t number = ++count;
    pthread_mutex_lock(&lock);
    while (holds) {
        is_held = true;
        pthread_cond_broadcast(&changed);
        pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
    if (number == fatal)
        kill(getpid(), SIGKILL);
    if (number >= first_failure && number <= last_failure) {
        errno = EIO;
        return -1;
    }
    return (int)syscall(call, fd);
}

INTERPOSES int fsync(int fd)
{
    return flush(SYS_fsync, fd);
}

INTERPOSES int fdatasync(int fd)
{
    return flush(SYS_fdatasync, fd);
}
