// Blobs as files. Each is written under its final name, as nothing refers to it until it is whole.
#include "store/blob/blob.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "store/folder.h"

struct directory {
    struct blobs blobs;
    int fd, pin;
};

struct file {
    struct blob_draft draft;
    int folder, fd;
    char key[];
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

static struct file *file_of(struct blob_draft *draft)
{
    return CONTAINER_OF(draft, struct file, draft);
}

static struct pyro_error *begin_blob(struct blobs *blobs, const char *key, struct blob_draft **out)
{
    AUTO_CLOSE int folder = -1;
    TRY(open_folder(root_of(blobs), key, &folder));
    AUTO_CLOSE int fd =
        openat(folder, path_basename(key), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(errno, "creating %s", key);
    struct file *file = malloc(sizeof *file + strlen(key) + 1);
    if (!file)
        return error_no_memory();
    *file = (struct file){{blobs}, take_fd(&folder), take_fd(&fd)};
    memcpy(file->key, key, strlen(key) + 1);
    *out = &file->draft;
    return NULL;
}

static struct pyro_error *append_to_blob(struct blob_draft *draft, const void *data, size_t len)
{
    return error_wrap(fd_write_all(file_of(draft)->fd, data, len), "%s", file_of(draft)->key);
}

static struct pyro_error *finish_blob(struct blob_draft *draft)
{
    const struct file *file = file_of(draft);
    return fsync(file->fd) || fsync(file->folder) ? error_errno(errno, "flushing %s", file->key)
                                                  : NULL;
}

static void destroy_draft(struct blob_draft *draft)
{
    close(file_of(draft)->folder);
    close(file_of(draft)->fd);
    free(file_of(draft));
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

static void expect_read(struct blobs *blobs, const char *key, uint64_t offset, uint64_t len)
{
    AUTO_CLOSE int fd = openat(root_of(blobs), key, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        posix_fadvise(fd, (off_t)offset, (off_t)len, POSIX_FADV_WILLNEED);
}

// A pin is a shared lock on the one file that is always there.
static int open_pin(struct blobs *blobs)
{
    return openat(root_of(blobs), FOLDER_MARK, O_RDONLY | O_CLOEXEC);
}

struct pyro_error *blobs_pin_directory(struct blobs *blobs)
{
    int pin = CONTAINER_OF(blobs, struct directory, blobs)->pin = open_pin(blobs);
    return pin < 0 || flock(pin, LOCK_SH) ? error_errno(errno, "locking " FOLDER_MARK) : NULL;
}

static struct pyro_error *remove_blob(struct blobs *blobs, const char *key)
{
    AUTO_CLOSE int pin = open_pin(blobs);
    if (pin >= 0 && flock(pin, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return error_new(ERROR_EXHAUSTED, "%s stays while a check or a backup runs", key);
    close_fd(&pin); // whoever pins from now on does not know of this blob
    if (unlinkat(root_of(blobs), key, 0) && errno != ENOENT)
        return error_errno(errno, "removing %s", key);
    return NULL;
}

static void close_listing(DIR **listing)
{
    if (*listing)
        closedir(*listing);
}

static struct pyro_error *list_blobs(struct blobs *blobs, const char *folder,
                                     struct pyro_error *(*visit)(void *context, const char *key),
                                     void *context)
{
    AUTO_CLOSE int fd = openat(root_of(blobs), folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO(close_listing) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return errno == ENOENT ? NULL : error_errno(errno, "listing %s", folder);
    take_fd(&fd);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char key[2 * NAME_MAX + 2];
        snprintf(key, sizeof key, "%s/%s", folder, entry->d_name);
        if (*entry->d_name != '.')
            TRY(visit(context, key));
    }
    return NULL;
}

static void close_blobs(struct blobs *blobs)
{
    struct directory *directory = CONTAINER_OF(blobs, struct directory, blobs);
    close_fd(&directory->fd);
    close_fd(&directory->pin);
    free(directory);
}

struct pyro_error *blobs_open_directory(const char *path, struct blobs **out)
{
    static const struct blobs_ops ops = {begin_blob,    append_to_blob, finish_blob,
                                         destroy_draft, read_blob,      expect_read,
                                         remove_blob,   list_blobs,     close_blobs};
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "opening %s", path);
    struct directory *directory = malloc(sizeof *directory);
    if (!directory)
        return error_no_memory();
    *directory = (struct directory){{&ops}, take_fd(&fd), -1};
    *out = &directory->blobs;
    return NULL;
}
