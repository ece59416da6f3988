#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

// What a child that could not start sends back.
struct failure {
    int errnum;
    int is_of_exec;
};

static bool has_terminal(void)
{
    AUTO_CLOSE int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0;
}

__attribute__((noreturn)) static void wait_then_exec(int channel, char **argv,
                                                     const struct identity *identity,
                                                     const struct inheritance *inheritance)
{
    char go;
    if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
        _exit(126);
    struct failure failure = {identity_assume(identity)};
    if (!failure.errnum) {
        setrlimit(RLIMIT_NOFILE, &inheritance->file_limit);
        sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
        execvp(argv[0], argv);
        failure = (struct failure){errno, true};
    }
    send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(126);
}

struct pyro_error *child_hold(struct child *child, char **argv, const struct identity *identity,
                              const struct inheritance *inheritance, char *const *variables)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return error_errno(errno, "creating a socket");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid < 0)
        return error_errno(errno, "starting %s", argv[0]);
    if (!pid) {
        close(ours);
        for (; variables && *variables; variables++)
            putenv(*variables);
        wait_then_exec(theirs, argv, identity, inheritance);
    }
    signal(SIGCHLD, SIG_DFL); // if we were started ignoring it, the exit status would vanish
    *child = (struct child){pid, argv[0], take_fd(&ours), true, has_terminal()};
    // In a group of its own, a signal to ours reaches it once, through us. But on a terminal only
    // the foreground group may read, so there it stays with us and with the rest of a pipeline.
    if (!child->shares_terminal)
        setpgid(pid, pid);
    return NULL;
}

static struct pyro_error *explain(const char *program, struct failure failure)
{
    if (!failure.is_of_exec)
        return error_advise(error_errno(failure.errnum, "changing the user of %s", program),
                            "--no-root-drop keeps it as root");
    struct pyro_error *error = error_errno(failure.errnum, "cannot run %s", program);
    if (failure.errnum != ENOENT)
        return error_advise(error, "check that it is an executable file for this user");
    return error_advise(
        error, "%s", strchr(program, '/') ? "check the path" : "install it, or give its full path");
}

struct pyro_error *child_release(struct child *child, int *status)
{
    struct failure failure;
    send(child->channel, "", 1, MSG_NOSIGNAL);
    if (TEMP_FAILURE_RETRY(read(child->channel, &failure, sizeof failure)) == sizeof failure) {
        *status = failure.errnum == ENOENT ? 127 : 126;
        return explain(child->program, failure);
    }
    child->is_held = false;
    close_fd(&child->channel);
    return NULL;
}

static void note_changes(struct child *child)
{
    // As the first process of a container, we also inherit everybody's orphans.
    pid_t which = getpid() == 1 ? -1 : child->pid, changed;
    for (int status; (changed = waitpid(which, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (changed != child->pid)
            continue;
        if (!WIFSTOPPED(status)) {
            child->has_ended = true;
            child->wait_status = status;
        } else if (child->shares_terminal && WSTOPSIG(status) != SIGSTOP) {
            kill(getpid(), SIGSTOP); // the shell waits for us to stop, and will continue us both
        }
    }
}

// Whether the child has had this signal already, or it is about us alone.
static bool is_not_for(const struct child *child, const struct signalfd_siginfo *signal)
{
    if (signal->ssi_code != SI_KERNEL)
        return (pid_t)signal->ssi_pid == child->pid || (pid_t)signal->ssi_pid == getpid();
    // A terminal signals its whole foreground group, but a hang-up only the session's leader.
    switch (signal->ssi_signo) {
    case SIGINT:
    case SIGQUIT:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGWINCH:
    case SIGXCPU:
        return true;
    default:
        return false;
    }
}

void child_handle_signal(struct child *child, const struct signalfd_siginfo *signal)
{
    if (signal->ssi_signo == SIGCHLD)
        note_changes(child);
    else if (!child->has_ended && !is_not_for(child, signal))
        kill(child->pid, (int)signal->ssi_signo);
}

int child_status(const struct child *child)
{
    int status = child->wait_status;
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

void child_deinit(struct child *child)
{
    if (!child->is_held)
        return;
    kill(child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    close_fd(&child->channel);
    child->is_held = false;
}
