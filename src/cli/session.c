#include "cli/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>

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
static void allow_many_files(struct rlimit *former)
{
    getrlimit(RLIMIT_NOFILE, former);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){former->rlim_max, former->rlim_max});
}

struct pyro_error *session_await(struct session *session, pid_t pid)
{
    TRY(catch_signals(session, false, NULL));
    allow_many_files(&(struct rlimit){0});
    return pid > 0 ? watch_process(session, pid) : NULL;
}

// What session_start() was given, and has worked out.
struct plan {
    const struct session_flags *flags;
    char **argv;
    const struct identity *identity;
    const struct log *log;
    struct inheritance inheritance;
};

// Leaves any child held, with every sampler ready for it.
static struct pyro_error *try_mode(struct session *session, const struct plan *plan, enum mode mode)
{
    // A child that is still held has not run, and this mode's needs other variables.
    child_deinit(&session->child);
    samplers_deinit(&session->samplers);
    struct samplers *samplers = &session->samplers;
    *samplers = (struct samplers){plan->flags, plan->log, session->kinds, mode};
    TRY(samplers_prepare(samplers, plan->argv));
    if (!plan->argv)
        return samplers_attach(samplers, (pid_t)plan->flags->pid, false);
    TRY(child_hold(&session->child, plan->argv, plan->identity, &plan->inheritance,
                   samplers->variables.items));
    return samplers_attach(samplers, session->child.pid, true);
}

static void describe(struct session *session, const struct pyro_error *refusal)
{
    samplers_describe(&session->samplers, &session->description);
    if (!refusal)
        return;
    if (session->samplers.observer && geteuid() &&
        pyro_error_code(refusal) == PYRO_ERROR_PERMISSION)
        buf_puts(&session->description,
                 " (with sudo, BPF mode adds kernel frames and deeper stacks)");
    else
        buf_printf(&session->description, " (%s)", pyro_error_message(refusal));
}

static struct pyro_error *try_best_mode(struct session *session, const struct plan *plan)
{
    AUTO(error_release) struct pyro_error *refusal = try_mode(session, plan, MODE_BPF);
    if (!refusal) {
        describe(session, NULL);
        return NULL;
    }
    if ((session->kinds & KIND_OFF_CPU) || !session->samplers.was_refused)
        return TAKE(refusal);
    if (session->kinds & PYRO_CPU) {
        struct pyro_error *next = try_mode(session, plan, MODE_PERF);
        if (!next) {
            describe(session, refusal);
            return NULL;
        }
        if (session->samplers.was_refused) {
            pyro_error_destroy(refusal);
            refusal = next;
        } else {
            log_failure(plan->log, LOG_LEVEL_DEBUG, next);
        }
    }
    AUTO(error_release)
    struct pyro_error *last = try_mode(session, plan, plan->argv ? MODE_PRELOAD : MODE_MEMORY);
    if (last)
        return error_new(pyro_error_code(refusal), "%s; and in %s mode: %s",
                         pyro_error_message(refusal), plan->argv ? "preload" : "memory",
                         pyro_error_message(last));
    describe(session, refusal);
    return NULL;
}

static struct pyro_error *start_in_mode(struct session *session, const struct plan *plan,
                                        enum mode mode)
{
    if (mode == MODE_AUTO)
        return try_best_mode(session, plan);
    TRY(try_mode(session, plan, mode));
    describe(session, NULL);
    return NULL;
}

struct pyro_error *session_start(struct session *session, const struct session_flags *flags,
                                 char **argv, const struct identity *identity,
                                 const struct log *log, int *status)
{
    struct plan plan = {flags, argv, identity, log};
    enum mode mode;
    TRY(session_mode(flags, &mode));
    TRY(session_kinds(flags, &session->kinds));
    TRY(session_check_spy(flags));
    TRY(catch_signals(session, argv != NULL, &plan.inheritance.signal_mask));
    allow_many_files(&plan.inheritance.file_limit);
    if (!argv) {
        pid_t pid = (pid_t)flags->pid;
        TRY(watch_process(session, pid));
        return error_wrap(start_in_mode(session, &plan, mode), "cannot profile process %d", pid);
    }
    TRY(error_wrap(start_in_mode(session, &plan, mode), "cannot profile %s", argv[0]));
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
    samplers_deinit(&session->samplers);
    buf_deinit(&session->description);
    fd_list_deinit(&session->waits);
}
