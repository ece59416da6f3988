#include "format/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buf.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"

#define MAX_LINKS 40 // as in the kernel

// To open such a path anew would lose the shell's ">>", and under sudo be refused.
static int descriptor_named(const char *path)
{
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
        return STDOUT_FILENO;
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        if (strncmp(path, folders[i], strlen(folders[i])) != 0)
            continue;
        const char *digits = path + strlen(folders[i]);
        size_t count = strspn(digits, "0123456789");
        if (count && count < 10 && !digits[count])
            return atoi(digits);
    }
    return -1;
}

// Leaves `file->path` at the end of its chain of links, even if nothing is there yet.
static void follow_links(struct output_file *file)
{
    for (int hops = 0; hops < MAX_LINKS; hops++) {
        char target[PATH_MAX];
        file->descriptor = descriptor_named(file->path);
        ssize_t len = file->descriptor < 0 ? readlink(file->path, target, sizeof target) : -1;
        if (len <= 0)
            return;
        size_t kept = target[0] == '/' ? 0 : (size_t)(path_basename(file->path) - file->path);
        if (kept + (size_t)len >= sizeof file->path)
            return;
        memcpy(file->path + kept, target, (size_t)len);
        file->path[kept + (size_t)len] = '\0';
    }
}

struct pyro_error *output_file_find(const char *path, struct output_file *out)
{
    if (snprintf(out->path, sizeof out->path, "%s", path) >= (int)sizeof out->path)
        return error_errno(ENAMETOOLONG, "finding it");
    follow_links(out);
    // By the original path, so that the kernel can refuse a stranger's link in a shared folder.
    struct stat status = {0};
    if (out->descriptor < 0 && stat(path, &status) && errno != ENOENT)
        return error_errno(errno, "finding it");
    out->mode = status.st_mode;
    if (out->mode && !S_ISREG(out->mode)) // a link to a pipe names no path
        snprintf(out->path, sizeof out->path, "%s", path);
    return S_ISDIR(out->mode) ? error_new(PYRO_ERROR_INVALID, "it is a folder") : NULL;
}

bool output_file_is_stream(const struct output_file *file)
{
    return file->descriptor >= 0 || (file->mode && !S_ISREG(file->mode));
}

// A new file beside the target, which is removed unless it has been renamed.
struct draft {
    struct buf path;
    int fd;
    bool exists;
};

static void draft_deinit(struct draft *draft)
{
    if (draft->exists)
        unlink(buf_str(&draft->path));
    close_fd(&draft->fd);
    buf_deinit(&draft->path);
}

static struct pyro_error *draft_create(struct draft *draft, const struct output_file *file)
{
    // A rename would replace even a file that its owner has made read-only.
    AUTO_CLOSE int existing = file->mode ? open(file->path, O_WRONLY | O_CLOEXEC) : -1;
    if (file->mode && existing < 0)
        return error_errno(errno, "opening it");

    int folder_len = (int)(path_basename(file->path) - file->path);
    buf_printf(&draft->path, "%.*s.pyrometer-%" PRIx64, folder_len, file->path,
               hash_u64((uint64_t)clock_monotonic_ns()));
    TRY(buf_error(&draft->path));
    draft->fd = open(buf_str(&draft->path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     file->mode ? 0600 : 0666);
    draft->exists = draft->fd >= 0;
    if (!draft->exists)
        return error_errno(errno, "creating a file in %.*s", folder_len ? folder_len : 2,
                           folder_len ? file->path : "./");
    if (file->mode)
        fchmod(draft->fd, file->mode & 0777); // some file systems have no modes to keep
    return NULL;
}

struct pyro_error *output_file_check(const struct output_file *file)
{
    if (file->descriptor >= 0) {
        int flags = fcntl(file->descriptor, F_GETFL);
        bool writable = flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
        return writable ? NULL : error_errno(EBADF, "descriptor %d", file->descriptor);
    }
    // Opening a named pipe would wait for its reader, and closing it would end the reader's input.
    if (output_file_is_stream(file))
        return NULL;
    AUTO(draft_deinit) struct draft draft = {.fd = -1};
    return draft_create(&draft, file);
}

static struct pyro_error *write_in_place(const char *path, const void *data, size_t len)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
    return fd < 0 ? error_errno(errno, "opening it") : fd_write_all(fd, data, len);
}

struct pyro_error *output_file_write(const struct output_file *file, const void *data, size_t len)
{
    if (file->descriptor >= 0)
        return fd_write_all(file->descriptor, data, len);
    if (output_file_is_stream(file))
        return write_in_place(file->path, data, len);

    AUTO(draft_deinit) struct draft draft = {.fd = -1};
    TRY(draft_create(&draft, file));
    TRY(fd_write_all(draft.fd, data, len));
    if (fsync(draft.fd) && errno != EINVAL)
        return error_errno(errno, "saving it");
    draft.exists = rename(buf_str(&draft.path), file->path) != 0;
    if (draft.exists && errno == EBUSY) // a file that is mounted into a container
        return write_in_place(file->path, data, len);
    return draft.exists ? error_errno(errno, "replacing it") : NULL;
}
