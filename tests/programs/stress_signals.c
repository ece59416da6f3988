// Programs that have their own use for signals, or none at all. See stress.h.
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/time.h>

#include "stress.h"

BURNER(between_signals)
BURNER(in_handler)

static volatile sig_atomic_t urgent_count, profiling_count;

static void on_user_signal(int number)
{
    in_handler(10);
    __asm__ volatile("");
}

NAMED void inside_handlers(void)
{
    signal(SIGUSR1, on_user_signal);
    for (int i = 0; i < 10 * scale; i++)
        CHECK(!raise(SIGUSR1));
}

NAMED void *keep_errno(void *unused)
{
    FOR_CPU_MS(60 * scale)
    {
        static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
        *(volatile int *)&errno = EDOM;
        pthread_mutex_lock(&mutex);
        spin(50000);
        pthread_mutex_unlock(&mutex);
        void *volatile block = malloc(50000);
        free(block);
        CHECK(*(volatile int *)&errno == EDOM);
    }
    return unused;
}

static void errno_kept(void)
{
    on_threads(2, keep_errno);
}

static sem_t turns[2];

// Short bursts, so that many ticks fall due just as a wait begins.
NAMED void *wait_often(void *index)
{
    int epoll = epoll_create1(0);
    struct epoll_event event;
    for (int i = 0; i < 100 * scale; i++) {
        spin(300000);
        CHECK(poll(NULL, 0, 1) == 0);
        spin(300000);
        CHECK(nanosleep(&(struct timespec){0, 50000}, NULL) == 0);
        spin(300000);
        CHECK(epoll_wait(epoll, &event, 1, 1) == 0);
        spin(300000);
        sem_post(&turns[!index]);
        CHECK(sem_wait(&turns[!!index]) == 0);
    }
    return NULL;
}

static void no_eintr(void)
{
    sem_init(&turns[0], 0, 0);
    sem_init(&turns[1], 0, 0);
    on_threads(2, wait_often);
}

static void on_urgent(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(info->si_code == SI_TKILL && sigismember(&mask, SIGUSR2) && !sigismember(&mask, SIGTERM));
    urgent_count++;
}

static void on_profiling(int number)
{
    profiling_count++;
}

static void install_handlers(void)
{
    struct sigaction action = {.sa_sigaction = on_urgent, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGUSR2);
    CHECK(!sigaction(SIGURG, &action, NULL) && signal(SIGPROF, on_profiling) == SIG_DFL);
}

static void use_handlers(void)
{
    // As Python's subprocess does. It must not touch the parent's handlers.
    pid_t child = vfork();
    if (!child) {
        signal(SIGURG, SIG_DFL);
        _exit(0);
    }
    expect_exit(child, 0);

    struct sigaction action;
    CHECK(!sigaction(SIGURG, NULL, &action) && action.sa_sigaction == on_urgent);
    CHECK(!setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    for (int sent = 1; sent <= 20 * scale || !profiling_count; sent++) {
        between_signals(5);
        raise(SIGURG);
        CHECK(urgent_count == sent);
    }
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

static void handlers_after(void)
{
    install_handlers();
    use_handlers();
}

static void count_urgent(int number)
{
    urgent_count++;
}

static void one_shot_handler(void)
{
    __sysv_signal(SIGURG, count_urgent); // what signal() is in strict ISO C
    between_signals(80 * scale);
    CHECK(urgent_count == 0);
    raise(SIGURG);
    raise(SIGURG);
    CHECK(urgent_count == 1);
}

static void signal_descriptor(void)
{
    sigset_t mask;
    sigfillset(&mask);
    CHECK(!sigprocmask(SIG_SETMASK, &mask, NULL));
    sigemptyset(&mask);
    sigaddset(&mask, SIGURG);
    int fd = signalfd(-1, &mask, SFD_NONBLOCK);
    struct signalfd_siginfo info;
    while (read(fd, &info, sizeof info) > 0) // a tick may have been on its way
        continue;
    between_signals(80 * scale);
    CHECK(read(fd, &info, sizeof info) < 0);
    raise(SIGURG);
    CHECK(read(fd, &info, sizeof info) > 0 && info.ssi_code == SI_TKILL);
    close(fd);
}

static void reset_all(void)
{
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    between_signals(80 * scale);
}

static void *work(void *unused)
{
    between_signals(80 * scale);
    return unused;
}

static void block_all(void)
{
    sigset_t all;
    sigfillset(&all);
    CHECK(!pthread_sigmask(SIG_SETMASK, &all, NULL));
    on_threads(1, work);
    kill(getpid(), SIGTERM);
    int number;
    CHECK(!sigwait(&all, &number) && number == SIGTERM);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"inside_handlers", inside_handlers},
        {"errno_kept", errno_kept},
        {"no_eintr", no_eintr},
        {"handlers_before", use_handlers, install_handlers},
        {"handlers_after", handlers_after},
        {"one_shot_handler", one_shot_handler},
        {"signal_descriptor", signal_descriptor},
        {"reset_all", reset_all},
        {"block_all", block_all},
        {0},
    };
    return run_scenario(scenarios, argv);
}
