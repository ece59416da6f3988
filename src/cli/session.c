#include "cli/session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "observe/preload_file.h"

struct pyro_error *session_kinds(const struct session_flags *flags, uint32_t *kinds)
{
    return error_wrap(kinds_parse(flags->profile, kinds), "--profile");
}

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
    return error_new(PYRO_ERROR_INVALID, "unknown mode \"%s\"; use auto, bpf, perf or preload",
                     name);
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
static void allow_many_files(struct rlimit *former)
{
    getrlimit(RLIMIT_NOFILE, former);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){former->rlim_max, former->rlim_max});
}

// What session_start() was given, and has worked out.
struct plan {
    const struct session_flags *flags;
    char **argv;
    const struct identity *identity;
    const struct log *log;
    struct inheritance inheritance;
    enum observer_mode mode;
    bool observes;
};

static struct pyro_error *start_observer(struct session *session, const struct plan *plan,
                                         pid_t pid)
{
    const struct session_flags *flags = plan->flags;
    struct observer_options options = {
        .target = {pid, plan->argv != NULL, flags->detect_subprocesses},
        .mode = plan->mode,
        .hz = (uint32_t)flags->sample_rate,
        .stack_limit = (uint32_t)flags->stack_limit_kb * 1024,
        .cached_modules = (uint32_t)flags->symbol_cache_size,
        .naming_time_ns = flags->naming_time_ns,
        .log = plan->log,
    };
    TRY(observer_create(&options, &session->observer));
    buf_printf(&session->description, "%s%s", observer_describe(session->observer),
               session->preload ? ", with the preload library" : "");
    return NULL;
}

static struct pyro_error *start_preload(struct session *session, const struct plan *plan)
{
    const struct session_flags *flags = plan->flags;
    struct preload_options options = {
        .kinds = session->kinds & ~(plan->observes ? PYRO_CPU : 0u),
        .hz = (uint32_t)flags->sample_rate,
        .heap_interval_bytes = (uint64_t)flags->heap_interval_bytes,
        .with_subprocesses = flags->detect_subprocesses,
        .cached_modules = (uint32_t)flags->symbol_cache_size,
        .naming_time_ns = flags->naming_time_ns,
        .log = plan->log,
    };
    if (!options.kinds)
        return NULL;
    TRY(preload_check_program(plan->argv[0]));
    return preload_host_create(&options, &session->preload);
}

// Leaves the child held, with every profiler ready for it.
static struct pyro_error *prepare_child(struct session *session, const struct plan *plan)
{
    TRY(start_preload(session, plan));
    TRY(child_hold(&session->child, plan->argv, plan->identity, &plan->inheritance,
                   session->preload ? preload_host_variables(session->preload) : NULL));
    if (plan->observes)
        return start_observer(session, plan, session->child.pid);
    buf_puts(&session->description, "preload mode");
    return NULL;
}

static struct pyro_error *prepare_child_in_best_mode(struct session *session, struct plan *plan)
{
    AUTO(error_release) struct pyro_error *refusal = prepare_child(session, plan);
    if (!refusal || !session->child.is_held || plan->mode != OBSERVER_BEST)
        return TAKE(refusal);
    // The held child has not run, and the new one needs other variables.
    child_deinit(&session->child);
    session_detach(session);
    plan->observes = false;
    if (log_failure(plan->log, LOG_LEVEL_DEBUG, prepare_child(session, plan)))
        return TAKE(refusal);
    buf_printf(&session->description, " (%s)", pyro_error_message(refusal));
    return NULL;
}

static struct pyro_error *attach_to_process(struct session *session, const struct plan *plan)
{
    pid_t pid = (pid_t)plan->flags->pid;
    if (session->kinds != PYRO_CPU || !plan->observes)
        return error_new(PYRO_ERROR_INVALID,
                         "preload mode, and so wall, heap and lock profiles, cannot join a running "
                         "process; start the program with exec or record");
    TRY(watch_process(session, pid));
    return error_wrap(start_observer(session, plan, pid), "cannot profile process %d", pid);
}

struct pyro_error *session_start(struct session *session, const struct session_flags *flags,
                                 char **argv, const struct identity *identity,
                                 const struct log *log, int *status)
{
    struct plan plan = {flags, argv, identity, log};
    bool only_preload = !strcmp(flags->mode, "preload");
    if (!only_preload)
        TRY(parse_mode(flags->mode, &plan.mode));
    TRY(session_kinds(flags, &session->kinds));
    TRY(check_spy(session_spy_name(flags), log));
    plan.observes = !only_preload && (session->kinds & PYRO_CPU);
    TRY(catch_signals(session, argv != NULL, &plan.inheritance.signal_mask));
    allow_many_files(&plan.inheritance.file_limit);
    if (!argv)
        return attach_to_process(session, &plan);
    TRY(error_wrap(prepare_child_in_best_mode(session, &plan), "cannot profile %s", argv[0]));

    return child_release(&session->child, status);
}

struct pyro_backend session_backend(struct session *session, const struct kind *kind)
{
    return kind->bit == PYRO_CPU && session->observer
               ? observer_backend(session->observer)
               : preload_host_backend(session->preload, kind);
}

uint64_t session_sample_count(const struct session *session)
{
    return (session->observer ? observer_sample_count(session->observer) : 0) +
           (session->preload ? preload_host_sample_count(session->preload) : 0);
}

void session_detach(struct session *session)
{
    observer_destroy(TAKE(session->observer));
    preload_host_destroy(TAKE(session->preload));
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
    session_detach(session);
    buf_deinit(&session->description);
    fd_list_deinit(&session->waits);
}
