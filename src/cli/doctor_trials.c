#include "cli/doctor_trials.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/session.h"
#include "observe/preload_file.h"
#include "runtime/remote.h"

#define PATIENCE_NS (20 * NS_PER_SEC)

enum {
    TRIAL_HZ = 1000
};

struct trial {
    struct pyro_error *(*run)(const struct trial *trial);
    const char *mode, *kind;
    bool of_child;
};

static void pause_for(int64_t ns)
{
    struct timespec pause = timespec_of_ns(ns);
    nanosleep(&pause, NULL);
}

// Like fork(), but the child never outlives us.
static pid_t fork_dependent(void)
{
    pid_t parent = getpid(), child = fork();
    if (!child && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
        _exit(1);
    return child;
}

static void end_child(const pid_t *child)
{
    if (*child > 0 && !kill(*child, SIGKILL))
        waitpid(*child, NULL, 0);
}

static struct pyro_error *in_own_process(struct trial trial)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return error_errno(errno, "making a pipe");
    AUTO_CLOSE int from_child = ends[0];
    pid_t child = fork_dependent();
    if (!child) {
        struct pyro_error *error = trial.run(&trial);
        const char *message = error ? pyro_error_message(error) : "";
        _exit(write(ends[1], message, strlen(message)) < 0 || error);
    }
    int errnum = errno, status = 0;
    close(ends[1]);
    if (child < 0)
        return error_errno(errnum, "starting a process");
    AUTO(buf_deinit) struct buf message = {0};
    pyro_error_destroy(fd_read_all(from_child, 1 << 16, &message));
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        return error_new(PYRO_ERROR_UNSUPPORTED, "the trial was killed: %s",
                         strsignal(WTERMSIG(status)));
    return status ? error_new(PYRO_ERROR_UNSUPPORTED, "%s", buf_str(&message)) : NULL;
}

// The child runs and waits by turns, which gives every kind of profile something to see.
static struct pyro_error *start_subject(pid_t *out)
{
    *out = fork_dependent();
    while (!*out) {
        for (int64_t end = clock_monotonic_ns() + 5 * NS_PER_MS; clock_monotonic_ns() < end;)
            continue;
        pause_for(5 * NS_PER_MS);
    }
    return *out < 0 ? error_errno(errno, "starting a process") : NULL;
}

static struct pyro_error *await_sample(const struct session *session)
{
    for (int64_t end = clock_monotonic_ns() + PATIENCE_NS; clock_monotonic_ns() < end;) {
        if (samplers_sample_count(&session->samplers))
            return NULL;
        pause_for(2 * NS_PER_MS);
    }
    return error_new(PYRO_ERROR_UNSUPPORTED, "it started, but no sample came");
}

static struct pyro_error *sample_subject(const struct trial *trial)
{
    AUTO(end_child) __attribute__((unused)) pid_t subject = 0;
    TRY(start_subject(&subject));
    struct session_flags flags = SESSION_DEFAULTS;
    flags.mode = trial->mode;
    flags.profile = trial->kind;
    flags.pid = subject;
    flags.native_only = true;
    flags.sample_rate = TRIAL_HZ;
    AUTO(session_deinit) struct session session = {0};
    int status;
    TRY(session_start(&session, &flags, NULL, &(struct identity){0}, NULL, &status));
    return await_sample(&session);
}

struct pyro_error *try_sampling(const char *mode, const char *kind)
{
    return in_own_process((struct trial){sample_subject, mode, kind});
}

// Our own program will not do as the subject, since it may be statically linked.
static struct pyro_error *preload_shell(const struct trial *trial)
{
    (void)trial;
    static char shell[] = "/bin/sh", option[] = "-c",
                script[] = "while kill -0 $PPID; do :; done 2>&-";
    TRY(error_wrap(preload_check_program(shell), "trying it on %s", shell));
    // With capabilities from setcap, our descriptors in /proc are closed to our children.
    struct preload_options options = {.kinds = PYRO_CPU,
                                      .hz = TRIAL_HZ,
                                      .heap_interval_bytes = DEFAULT_HEAP_INTERVAL,
                                      .leaves_no_file = !getauxval(AT_SECURE)};
    struct inheritance inheritance;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &inheritance.signal_mask);
    getrlimit(RLIMIT_NOFILE, &inheritance.file_limit);

    AUTO(session_deinit) struct session session = {0};
    TRY(preload_host_create(&options, &session.samplers.preload));
    TRY(child_hold(&session.child, (char *[]){shell, option, script, NULL}, &(struct identity){0},
                   &inheritance, preload_host_variables(session.samplers.preload)));
    int status;
    TRY(child_release(&session.child, &status));
    AUTO(end_child) __attribute__((unused)) pid_t subject = session.child.pid;
    return await_sample(&session);
}

struct pyro_error *try_preloading(void)
{
    return in_own_process((struct trial){preload_shell});
}

static struct pyro_error *read_subject(const struct trial *trial)
{
    AUTO(end_child) __attribute__((unused)) pid_t subject = 0;
    if (trial->of_child)
        TRY(start_subject(&subject));
    AUTO(remote_close) struct remote memory;
    remote_open(&memory, trial->of_child ? subject : getppid());
    TRY(remote_check(&memory));
    static const uint64_t witness = UINT64_C(0x7079726f6d657465); // a fork has it at our address
    if (remote_word(&memory, (uintptr_t)&witness) != witness)
        return error_new(PYRO_ERROR_UNSUPPORTED, "a process's memory could not be read");
    return NULL;
}

struct pyro_error *try_reading(bool of_child)
{
    return in_own_process((struct trial){read_subject, .of_child = of_child});
}

static struct pyro_error *open_idle_event(pid_t tid, int cpu)
{
    struct perf_event_attr attr = perf_software_event(PERF_COUNT_SW_DUMMY);
    attr.disabled = 1;
    attr.exclude_kernel = 0;
    AUTO(fd_list_deinit) fd_list events = {0};
    return perf_open(&attr, tid, cpu, &events);
}

struct pyro_error *try_event_on_cpu(void)
{
    return open_idle_event(-1, MAX(sched_getcpu(), 0));
}

struct pyro_error *try_event_in_kernel(void)
{
    return open_idle_event(0, -1);
}
