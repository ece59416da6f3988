#include "runtime/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/procfs.h"
#include "runtime/denial.h"

void remote_open(struct remote *remote, pid_t pid)
{
    *remote = (struct remote){.pid = pid, .through = pid, .mem_fd = -1};
}

void remote_close(struct remote *remote)
{
    close_fd(&remote->mem_fd);
}

// A readable process answers EFAULT for the address 0.
static bool has_memory(pid_t tid)
{
    char byte;
    struct iovec to = {&byte, 1}, from = {NULL, 1};
    return process_vm_readv(tid, &to, 1, &from, 1, 0) >= 0 || errno != ESRCH;
}

static bool find_living_thread(struct remote *remote)
{
    AUTO(vec_deinit) pid_list threads = {0};
    pyro_error_destroy(procfs_threads(remote->pid, &threads));
    vec_each (tid, &threads) {
        if (*tid != remote->through && has_memory(*tid)) {
            remote->through = *tid;
            return true;
        }
    }
    remote->through = 0;
    return false;
}

// Some seccomp filters deny the system call, and leave the file open to us.
static void open_mem_file(struct remote *remote, int denial)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", remote->through);
    remote->mem_fd = open(path, O_RDONLY | O_CLOEXEC);
    remote->denial = remote->mem_fd < 0 ? denial : 0;
}

static size_t gather_from_file(int fd, const struct iovec *pieces, size_t count, uint8_t *out)
{
    size_t done = 0;
    for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
        ssize_t len = pread(fd, out + done, piece->iov_len, (off_t)(uintptr_t)piece->iov_base);
        if (len != (ssize_t)piece->iov_len)
            break;
        done += piece->iov_len;
    }
    return done;
}

// Returns how many bytes were copied.
static size_t gather(struct remote *remote, const struct iovec *pieces, size_t count,
                     struct iovec out)
{
    while (remote->mem_fd < 0 && remote->through) {
        ssize_t len = process_vm_readv(remote->through, &out, 1, pieces, count, 0);
        if (len >= 0 || errno == EFAULT) {
            remote->denial = 0;
            return (size_t)MAX(len, 0);
        }
        if (errno == ESRCH && find_living_thread(remote))
            continue;
        if (remote->through && (errno == EPERM || errno == EACCES || errno == ENOSYS))
            open_mem_file(remote, errno);
        break;
    }
    return remote->mem_fd < 0 ? 0 : gather_from_file(remote->mem_fd, pieces, count, out.iov_base);
}

size_t remote_gather(struct remote *remote, const struct iovec *pieces, size_t count, void *out)
{
    uint8_t *to = out;
    for (size_t at = 0; at < count;) {
        size_t end = MIN(count, at + IOV_MAX), len = 0;
        for (size_t i = at; i < end; i++)
            len += pieces[i].iov_len;
        size_t copied = gather(remote, pieces + at, end - at, (struct iovec){to, len});
        for (; at < end; copied -= pieces[at++].iov_len)
            if (copied < pieces[at].iov_len)
                return at;
        to += len;
    }
    return count;
}

bool remote_read(struct remote *remote, uint64_t runtime_addr, void *out, size_t len)
{
    struct iovec piece = {(void *)(uintptr_t)runtime_addr, len};
    if (!len || (runtime_addr && remote_gather(remote, &piece, 1, out)))
        return true;
    memset(out, 0, len);
    return false;
}

uint64_t remote_word(struct remote *remote, uint64_t runtime_addr)
{
    uint64_t word;
    remote_read(remote, runtime_addr, &word, sizeof word);
    return word;
}

struct pyro_error *remote_check(struct remote *remote)
{
    char byte;
    remote_gather(remote, &(struct iovec){NULL, 1}, 1, &byte);
    if (!remote->through)
        return error_new(PYRO_ERROR_NOT_FOUND, "process %d has exited", remote->pid);
    return remote->denial ? denial_explain(remote->pid, remote->denial) : NULL;
}
