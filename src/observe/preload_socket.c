#include "observe/preload_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

// Anyone may connect, so those who say nothing must not use up our descriptors.
enum {
    MAX_SILENT = 64,
    SMALLEST_RING = 1 << 20,
    LARGEST_RING = 64 << 20
};

struct pyro_error *preload_socket_init(struct preload_socket *self)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_errno(errno, "getting random bytes");
    self->secret = random[0];
    int len = snprintf(self->name, sizeof self->name, "pyrometer-%016" PRIx64, random[1]);
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path + 1, self->name, (size_t)len);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, &address, offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len) ||
        listen(fd, 4096))
        return error_errno(errno, "opening a socket for the preload library");
    if (!vec_reserve(&self->fds, 1 + MAX_SILENT))
        return error_no_memory();
    self->fds.items[self->fds.len++] = take_fd(&fd);
    return NULL;
}

void preload_socket_deinit(struct preload_socket *self)
{
    fd_list_deinit(&self->fds);
}

// The seal keeps the program from shrinking the file, which would fault us.
static bool map_region(int fd, struct newcomer *out)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status))
        return false;
    out->size = (size_t)status.st_size;
    size_t ring_size = out->size - sizeof(struct region);
    if (ring_size < SMALLEST_RING || ring_size > LARGEST_RING || (ring_size & (ring_size - 1)))
        return false;
    out->region = mmap(NULL, out->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return out->region != MAP_FAILED;
}

enum hearing {
    HEARD_NOTHING,
    HEARD_HELLO,
    HEARD_NONSENSE
};

static enum hearing hear(const struct preload_socket *self, int connection, struct newcomer *out)
{
    struct preload_hello hello;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&hello, sizeof hello},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = recvmsg(connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0)
        return errno == EAGAIN ? HEARD_NOTHING : HEARD_NONSENSE;
    AUTO_CLOSE int memory = -1;
    if (control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len == CMSG_LEN(sizeof memory))
        memcpy(&memory, CMSG_DATA(&control.header), sizeof memory);
    struct ucred peer;
    if (got != sizeof hello || hello.secret != self->secret ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        !map_region(memory, out))
        return HEARD_NONSENSE;
    out->pid = peer.pid;
    snprintf(out->name, sizeof out->name, "%.*s", COMM_SIZE - 1, hello.process_name);
    return HEARD_HELLO;
}

static void drop(struct preload_socket *self, size_t at)
{
    close(self->fds.items[at]);
    vec_splice(&self->fds, at, 1, 0);
}

bool preload_socket_next(struct preload_socket *self, struct newcomer *out)
{
    for (size_t at = 1, accepted = 0;;) {
        if (at == self->fds.len) {
            int fd = accepted++ < MAX_SILENT ? accept4(self->fds.items[0], NULL, NULL, SOCK_CLOEXEC)
                                             : -1;
            if (fd < 0)
                return false;
            if (at > MAX_SILENT) {
                drop(self, 1);
                at--;
            }
            self->fds.items[self->fds.len++] = fd;
        }
        enum hearing hearing = hear(self, self->fds.items[at], out);
        if (hearing == HEARD_NOTHING)
            at++;
        else
            drop(self, at);
        if (hearing == HEARD_HELLO)
            return true;
    }
}
