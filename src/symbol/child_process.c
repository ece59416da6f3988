#include "symbol/child_process.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"

#define OWN_EXECUTABLE "/proc/self/exe"

struct pyro_error *child_process_init(struct child_process *child)
{
    child->socket = -1;
    // The link works even after an upgrade has replaced the file, but a root may have no /proc.
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    if (access(OWN_EXECUTABLE, F_OK) && started_as && !getauxval(AT_SECURE))
        child->program = realpath(started_as, NULL);
    if (!child->program)
        child->program = strdup(OWN_EXECUTABLE);
    return child->program ? NULL : error_no_memory();
}

void child_process_deinit(struct child_process *child)
{
    child_process_stop(child);
    free(child->program);
}

// The rest of the environment may hold secrets.
static void choose_environment(char **out, size_t room)
{
    static const char *const kept[] = {"LD_LIBRARY_PATH=", "ASAN_OPTIONS=", "UBSAN_OPTIONS="};
    size_t count = 0;
    for (char **entry = environ; entry && *entry; entry++)
        for (size_t i = 0; i < ARRAY_LEN(kept); i++)
            if (count + 1 < room && !strncmp(*entry, kept[i], strlen(kept[i])))
                out[count++] = *entry;
    out[count] = NULL;
}

// In a session of its own, the child has no terminal, and so gets none of its signals.
static int spawn(struct child_process *child, int socket)
{
    char memory[24];
    snprintf(memory, sizeof memory, "%zu", child->memory_bytes);
    char *arguments[] = {(char *)"pyrometer", (char *)CHILD_COMMAND, memory, NULL}, *environment[4];
    choose_environment(environment, ARRAY_LEN(environment));
    sigset_t none;
    sigemptyset(&none);
    AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    AUTO(posix_spawn_file_actions_destroy) posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    return cause ? cause
                 : posix_spawn(&child->pid, child->program, &actions, &attributes, arguments,
                               environment);
}

struct pyro_error *child_process_start(struct child_process *child)
{
    if (child->pid)
        return NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return error_errno(errno, "socketpair");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    int cause = spawn(child, theirs);
    if (cause) {
        child->pid = 0;
        return error_errno(cause, "running %s", child->program);
    }
    child->socket = take_fd(&ours);
    child->greeted = false;
    return NULL;
}

void child_process_stop(struct child_process *child)
{
    if (!child->pid)
        return;
    // Without CAP_KILL we cannot signal another user, but the child also ends with the socket.
    shutdown(child->socket, SHUT_RDWR);
    close_fd(&child->socket);
    kill(child->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    child->pid = 0;
}

void child_process_send(struct child_process *child, struct request *request,
                        const int fds[FILE_COUNT])
{
    if (!request_send(child->socket, request, fds))
        shutdown(child->socket, SHUT_RDWR);
}

static enum child_outcome receive_packet(struct child_process *child, int64_t until_ns,
                                         struct reader *packet)
{
    *packet = reader_of(NULL, 0);
    for (;;) {
        ssize_t len = recv(child->socket, child->packet, sizeof child->packet, MSG_DONTWAIT);
        if (len > 0) {
            *packet = reader_of(child->packet, (size_t)len);
            return CHILD_ANSWERED;
        }
        // A reset only says that the child left a request unread. Its last packet comes next.
        if (!len || (errno != EAGAIN && errno != EINTR && errno != ECONNRESET))
            return CHILD_DIED;
        int64_t left_ns = until_ns - clock_monotonic_ns();
        if (left_ns <= 0)
            return CHILD_LATE;
        struct timespec timeout = timespec_of_ns(left_ns);
        ppoll(&(struct pollfd){.fd = child->socket, .events = POLLIN}, 1, &timeout, NULL);
    }
}

static enum child_outcome receive_greeting(struct child_process *child, int64_t until_ns,
                                           struct reader *packet)
{
    if (receive_packet(child, until_ns, packet) == CHILD_LATE)
        return CHILD_LATE;
    child->greeted =
        packet->len == strlen(CHILD_GREETING) && !memcmp(packet->data, CHILD_GREETING, packet->len);
    return child->greeted ? CHILD_ANSWERED : CHILD_UNUSABLE;
}

enum child_outcome child_process_receive(struct child_process *child, int64_t until_ns,
                                         struct reader *reply)
{
    enum child_outcome outcome =
        child->greeted ? CHILD_ANSWERED : receive_greeting(child, until_ns, reply);
    if (outcome == CHILD_ANSWERED)
        outcome = receive_packet(child, until_ns, reply);
    if (outcome == CHILD_DIED || outcome == CHILD_UNUSABLE)
        child_process_stop(child);
    return outcome;
}
