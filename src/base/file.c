#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct pyro_error *fd_read_all(int fd, size_t limit, struct buf *out)
{
    for (size_t start = out->len; out->len - start <= limit;) {
        uint8_t *room = buf_reserve(out, 4096);
        if (!room)
            return error_no_memory();
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, room, out->cap - out->len));
        if (got < 0)
            return error_errno(errno, "read");
        if (!got)
            return NULL;
        out->len += (size_t)got;
    }
    return error_new(PYRO_ERROR_LIMIT, "larger than %zu bytes", limit);
}

struct pyro_error *fd_read_at(int fd, uint64_t offset, void *out, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, (char *)out + done, len - done, (off_t)(offset + done)));
        if (got < 0)
            return error_errno(errno, "read at byte %zu", (size_t)offset + done);
        if (!got)
            return error_new(PYRO_ERROR_CORRUPT, "truncated at byte %zu", (size_t)offset + done);
        done += (size_t)got;
    }
    return NULL;
}

struct pyro_error *fd_write_all(int fd, const void *data, size_t len)
{
    for (size_t done = 0; done < len;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, len - done));
        if (wrote < 0)
            return error_errno(errno, "write");
        done += (size_t)wrote;
    }
    return NULL;
}

int fd_of_bytes(const void *data, size_t len)
{
    AUTO_CLOSE int fd = memfd_create("bytes", MFD_CLOEXEC);
    AUTO(error_release) struct pyro_error *error = fd < 0 ? NULL : fd_write_all(fd, data, len);
    return error ? -1 : take_fd(&fd);
}

struct pyro_error *file_read(const char *path, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "opening %s", path);
    return error_wrap(fd_read_all(fd, limit, out), "%s", path);
}

struct pyro_error *dir_create(const char *path, mode_t mode)
{
    AUTO_FREE char *prefix = strdup(path);
    if (!prefix)
        return error_no_memory();
    char *end = prefix;
    do {
        end = strchrnul(end + (*end != '\0'), '/');
        char separator = *end;
        *end = '\0';
        struct stat status;
        if (mkdir(prefix, mode)) {
            int cause = errno == EEXIST ? ENOTDIR : errno;
            if (stat(prefix, &status) || !S_ISDIR(status.st_mode))
                return error_errno(cause, "creating the folder %s", prefix);
        }
        *end = separator;
    } while (*end);
    return NULL;
}

const char *path_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
