#include "runtime/jit/conversation.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "base/clock.h"

struct disguise {
    bool is_on;
    gid_t own_gid;
    int was_dumpable;
};

// Runtimes trust only their own user, and in a user namespace our root is nobody. The bare system
// calls change just this thread, where libc's functions would change them all.
static struct disguise become_user_of(const struct jit_target *target)
{
    struct disguise disguise = {!geteuid() && (target->uid || target->gid != getegid()), getegid(),
                                prctl(PR_GET_DUMPABLE)};
    if (disguise.is_on) {
        syscall(SYS_setresgid, -1, target->gid, -1);
        syscall(SYS_setresuid, -1, target->uid, -1);
    }
    return disguise;
}

static void become_ourselves(const struct disguise *disguise)
{
    if (!disguise->is_on)
        return;
    syscall(SYS_setresuid, -1, 0, -1);
    syscall(SYS_setresgid, -1, disguise->own_gid, -1);
    prctl(PR_SET_DUMPABLE, disguise->was_dumpable);
}

int create_as_target(const struct jit_target *target, int folder_fd, const char *name)
{
    AUTO(become_ourselves)
    __attribute__((unused)) struct disguise disguise = become_user_of(target);
    AUTO_CLOSE int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd < 0 ? errno : 0;
}

static int hold_socket_file(const struct conversation *conversation)
{
    struct stat status;
    AUTO_CLOSE int fd =
        openat(conversation->folder_fd, conversation->socket_name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    return fd >= 0 && !fstat(fd, &status) && S_ISSOCK(status.st_mode) &&
                   status.st_uid == conversation->target->uid
               ? take_fd(&fd)
               : -1;
}

bool conversation_is_possible(const struct conversation *conversation)
{
    AUTO_CLOSE int file = hold_socket_file(conversation);
    return file >= 0;
}

static struct pyro_error *connect_to_target(const struct conversation *conversation, int fd)
{
    AUTO_CLOSE int file = hold_socket_file(conversation);
    if (file < 0)
        return error_new(PYRO_ERROR_NOT_FOUND, "it has no socket %s", conversation->socket_name);
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    AUTO(become_ourselves)
    __attribute__((unused)) struct disguise disguise = become_user_of(conversation->target);
    struct ucred peer;
    if (connect(fd, &address, sizeof address) ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}))
        return error_errno(errno, "connecting to %s", conversation->socket_name);
    if (peer.pid != conversation->target->pid)
        return error_new(PYRO_ERROR_PERMISSION, "another process listens at %s",
                         conversation->socket_name);
    return NULL;
}

struct pyro_error *conversation_hold(const struct conversation *conversation, const void *request,
                                     size_t len, size_t enough, struct buf *reply)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return error_errno(errno, "creating a socket");
    TRY(connect_to_target(conversation, fd));
    if (send(fd, request, len, MSG_NOSIGNAL) < 0)
        return error_errno(errno, "writing to %s", conversation->socket_name);
    while (reply->len < enough) {
        int64_t left_ms = (conversation->deadline_ns - clock_monotonic_ns()) / NS_PER_MS;
        if (left_ms <= 0 || !poll(&(struct pollfd){fd, POLLIN}, 1, (int)MIN(left_ms, INT32_MAX)))
            return error_new(ERROR_DEADLINE, "it did not answer in time");
        uint8_t *room = buf_reserve(reply, enough - reply->len);
        ssize_t got = room ? read(fd, room, enough - reply->len) : 0;
        if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
            break;
        reply->len += (size_t)MAX(got, 0);
    }
    return buf_error(reply);
}
