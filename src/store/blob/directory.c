// Blobs as files. Each is written under its final name, as nothing refers to it until it is whole.
#include "store/blob/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

struct directory {
    struct blobs blobs;
    int fd;
};

static int root_of(struct blobs *blobs)
{
    return CONTAINER_OF(blobs, struct directory, blobs)->fd;
}

// Opens the key's folder, making it first if need be.
static struct pyro_error *open_folder(int root, const char *key, int *out)
{
    AUTO_FREE char *name = strndup(key, strcspn(key, "/"));
    if (!name)
        return error_no_memory();
    if (!mkdirat(root, name, 0700) && fsync(root)) {
        int cause = errno;
        unlinkat(root, name, AT_REMOVEDIR); // so that the next attempt flushes it again
        return error_errno(cause, "flushing the folder %s", name);
    }
    *out = openat(root, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *out < 0 ? error_errno(errno, "opening the folder %s", name) : NULL;
}

static struct pyro_error *put_blob(struct blobs *blobs, const char *key, const void *data,
                                   size_t len)
{
    AUTO_CLOSE int folder = -1;
    TRY(open_folder(root_of(blobs), key, &folder));
    AUTO_CLOSE int fd =
        openat(folder, path_basename(key), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(errno, "creating %s", key);
    TRY(error_wrap(fd_write_all(fd, data, len), "%s", key));
    return fsync(fd) || fsync(folder) ? error_errno(errno, "flushing %s", key) : NULL;
}

static struct pyro_error *read_blob(struct blobs *blobs, const char *key, uint64_t offset,
                                    void *out, size_t len)
{
    AUTO_CLOSE int fd = openat(root_of(blobs), key, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return error_new(PYRO_ERROR_CORRUPT, "the file is missing");
    if (fd < 0)
        return error_errno(errno, "opening %s", key);
    AUTO(error_release) struct pyro_error *err = fd_read_at(fd, offset, out, len);
    return err ? error_new(PYRO_ERROR_CORRUPT, "%s", pyro_error_message(err)) : NULL;
}

static struct pyro_error *remove_blob(struct blobs *blobs, const char *key)
{
    if (unlinkat(root_of(blobs), key, 0) && errno != ENOENT)
        return error_errno(errno, "removing %s", key);
    return NULL;
}

static void close_blobs(struct blobs *blobs)
{
    close(root_of(blobs));
    free(CONTAINER_OF(blobs, struct directory, blobs));
}

struct pyro_error *blobs_open_directory(const char *path, struct blobs **out)
{
    static const struct blobs_ops ops = {put_blob, read_blob, remove_blob, close_blobs};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "opening %s", path);
    struct directory *directory = malloc(sizeof *directory);
    if (!directory)
        return error_no_memory();
    *directory = (struct directory){{&ops}, take_fd(&fd)};
    *out = &directory->blobs;
    return NULL;
}
