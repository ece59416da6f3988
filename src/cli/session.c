#include "cli/session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"

const char *session_spy_name(const struct session_flags *flags)
{
    return !*flags->spy_name || !strcmp(flags->spy_name, "auto") ? "ebpfspy" : flags->spy_name;
}

static struct pyro_error *check_spy(const char *spy, const struct log *log)
{
    static const char *const interpreters[] = {"pyspy", "rbspy", "phpspy", "dotnetspy"};
    if (!strcmp(spy, "ebpfspy"))
        return NULL;
    for (size_t i = 0; i < ARRAY_LEN(interpreters); i++) {
        if (!strcmp(spy, interpreters[i])) {
            log_warn(log, "%s: only the runtime's native frames are shown", spy);
            return NULL;
        }
    }
    if (!strcmp(spy, "gospy"))
        return error_new(PYRO_ERROR_INVALID, "gospy runs only inside a program; use ebpfspy");
    return error_new(PYRO_ERROR_INVALID, "unknown spy \"%s\"; use ebpfspy or auto", spy);
}

static struct pyro_error *parse_mode(const char *name, enum observer_mode *out)
{
    static const char *const names[] = {
        [OBSERVER_BEST] = "auto", [OBSERVER_BPF] = "bpf", [OBSERVER_PERF] = "perf"};
    for (size_t mode = 0; mode < ARRAY_LEN(names); mode++) {
        if (!strcmp(name, names[mode])) {
            *out = (enum observer_mode)mode;
            return NULL;
        }
    }
    return error_new(PYRO_ERROR_INVALID, "unknown mode \"%s\"; use auto, bpf or perf", name);
}

static struct pyro_error *add_wait(struct session *session, int fd, const char *attempt)
{
    if (fd < 0)
        return error_errno(errno, "%s", attempt);
    if (vec_push(&session->waits, fd))
        return NULL;
    close(fd);
    return error_no_memory();
}

// For a child every signal is ours to pass on. Otherwise only those that ask us to finish are.
static struct pyro_error *catch_signals(struct session *session, bool all, sigset_t *former_mask)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    sigaddset(&caught, SIGHUP);
    if (all)
        sigfillset(&caught);
    else
        signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &caught, former_mask);
    return add_wait(session, signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK), "catching signals");
}

static struct pyro_error *watch_process(struct session *session, pid_t pid)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && errno == ESRCH)
        return error_new(PYRO_ERROR_NOT_FOUND, "there is no process %d; check the pid with ps",
                         pid);
    if (fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_new(PYRO_ERROR_INVALID, "%d is a thread; give the pid of its process", pid);
    return add_wait(session, fd, "watching the process");
}

// Every thread that is already running takes a few descriptors for each CPU.
static void allow_many_files(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

struct pyro_error *session_start(struct session *session, const struct session_flags *flags,
                                 char **argv, const struct identity *identity,
                                 const struct log *log, int *status)
{
    struct observer_options options = {
        .target = {(pid_t)flags->pid, argv != NULL, flags->detect_subprocesses},
        .hz = (uint32_t)flags->sample_rate,
        .stack_limit = (uint32_t)flags->stack_limit_kb * 1024,
        .cached_modules = (uint32_t)flags->symbol_cache_size,
        .naming_time_ns = flags->naming_time_ns,
        .log = log,
    };
    TRY(parse_mode(flags->mode, &options.mode));
    TRY(check_spy(session_spy_name(flags), log));

    sigset_t former_mask;
    TRY(catch_signals(session, argv != NULL, &former_mask));
    if (argv)
        TRY(child_hold(&session->child, argv, identity, &former_mask));
    else
        TRY(watch_process(session, options.target.pid));
    allow_many_files(); // only now, so that the child keeps the limit that it was given

    if (!argv)
        return error_wrap(observer_create(&options, &session->observer),
                          "cannot profile process %d", options.target.pid);
    options.target.pid = session->child.pid;
    TRY(error_wrap(observer_create(&options, &session->observer), "cannot profile %s", argv[0]));
    return child_release(&session->child, status);
}

bool session_wait(struct session *session, int64_t timeout_ns)
{
    int64_t deadline_ns = clock_monotonic_ns() + timeout_ns;
    while (!session->has_ended) {
        struct pollfd waits[2] = {0};
        for (size_t i = 0; i < session->waits.len; i++)
            waits[i] = (struct pollfd){.fd = session->waits.items[i], .events = POLLIN};
        int64_t left_ns = deadline_ns - clock_monotonic_ns();
        struct timespec left = timespec_of_ns(MAX(0, left_ns));
        if (!ppoll(waits, session->waits.len, timeout_ns < 0 ? NULL : &left, NULL))
            break;
        struct signalfd_siginfo signal;
        while (session->child.pid && read(waits[0].fd, &signal, sizeof signal) == sizeof signal)
            child_handle_signal(&session->child, &signal);
        session->has_ended =
            session->child.pid ? session->child.has_ended : waits[0].revents || waits[1].revents;
    }
    return session->has_ended;
}

void session_deinit(struct session *session)
{
    child_deinit(&session->child);
    observer_destroy(TAKE(session->observer));
    fd_list_deinit(&session->waits);
}
