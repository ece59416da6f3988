#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "store/record.h"

#define RESERVE "RESERVE"
#define MARK_DRAFT "FORMAT.new"
#define PARTIAL_MARK "partial backup\n"

enum {
    RESERVE_BYTES = 1 << 20
};

struct pyro_error *mark_check_format(const char *text)
{
    unsigned long version = 0;
    if (!strncmp(text, MARK_PREFIX, strlen(MARK_PREFIX)))
        version = strtoul(text + strlen(MARK_PREFIX), NULL, 10);
    if (!strcmp(text, PARTIAL_MARK))
        return error_new(PYRO_ERROR_CORRUPT, "it is a backup that was not completed");
    if (!version)
        return error_new(PYRO_ERROR_CORRUPT,
                         "its file " FOLDER_MARK " is not Pyrometer's; choose another folder");
    if (version > STORE_FORMAT)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "it has format %lu, and this version reads format %d; upgrade pyrometer, "
                         "or choose another folder",
                         version, STORE_FORMAT);
    return NULL;
}

static struct pyro_error *check_mark(int mark)
{
    AUTO(buf_deinit) struct buf content = {0};
    TRY(error_wrap(fd_read_all(mark, 4096, &content), FOLDER_MARK));
    return mark_check_format(buf_str(&content));
}

struct pyro_error *folder_claim(const char *path, int *fd, bool *is_new)
{
    TRY(error_advise(dir_create(path, 0700), "choose a folder that you can write to"));
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_errno(errno, "opening the folder");
    // The lock is on the folder itself, so that a refusal changes nothing in it.
    if (flock(folder, LOCK_EX | LOCK_NB))
        return errno != EWOULDBLOCK
                   ? error_errno(errno, "locking the folder")
                   : error_new(PYRO_ERROR_UNAVAILABLE,
                               "it is in use by another process; stop that one, or choose another "
                               "folder");
    AUTO_CLOSE int mark = openat(folder, FOLDER_MARK, O_RDONLY | O_CLOEXEC);
    if (mark < 0 && errno != ENOENT)
        return error_errno(errno, "opening " FOLDER_MARK);
    if (mark >= 0)
        TRY(check_mark(mark));
    if (faccessat(folder, ".", W_OK, AT_EACCESS))
        return error_advise(error_errno(errno, "writing there"), "choose a folder of your own");
    *is_new = mark < 0;
    *fd = take_fd(&folder);
    return NULL;
}

struct pyro_error *folder_check_format(const char *path)
{
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_errno(errno, "opening the folder");
    AUTO_CLOSE int mark = openat(folder, FOLDER_MARK, O_RDONLY | O_CLOEXEC);
    if (mark < 0 && errno == ENOENT)
        return error_new(PYRO_ERROR_NOT_FOUND, "it holds no store");
    return mark < 0 ? error_errno(errno, "opening " FOLDER_MARK) : check_mark(mark);
}

static struct pyro_error *write_mark(int fd, const char *text)
{
    AUTO_CLOSE int draft = openat(fd, MARK_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (draft < 0 || dprintf(draft, "%s", text) < 0 || fsync(draft) ||
        renameat(fd, MARK_DRAFT, fd, FOLDER_MARK) || fsync(fd))
        return error_errno(errno, "writing " FOLDER_MARK);

    // The folder may be new too. Its parent need not be readable, so this is best effort.
    AUTO_CLOSE int parent = openat(fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0)
        fsync(parent);
    return NULL;
}

struct pyro_error *folder_mark(int fd)
{
    char text[32];
    snprintf(text, sizeof text, MARK_PREFIX "%d\n", STORE_FORMAT);
    return write_mark(fd, text);
}

struct pyro_error *folder_mark_as_partial(int fd)
{
    return write_mark(fd, PARTIAL_MARK);
}

struct pyro_error *folder_check_space(int fd, double least_percent)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) || !disk.f_blocks)
        return NULL;
    if (disk.f_bavail * disk.f_frsize < 2 * (uint64_t)RESERVE_BYTES) // which is not for uploads
        return error_new(PYRO_ERROR_UNAVAILABLE, "the disk is full");
    // As df has it, without the blocks that only root may use.
    double percent = 100.0 * (double)disk.f_bavail /
                     (double)MAX(disk.f_blocks - disk.f_bfree + disk.f_bavail, 1);
    if (percent >= least_percent)
        return NULL;
    return error_new(PYRO_ERROR_UNAVAILABLE,
                     "the disk has %.1f%% free, and --min-free-space-percentage is %g", percent,
                     least_percent);
}

bool folder_release_reserve(int fd)
{
    return !unlinkat(fd, RESERVE, 0);
}

void folder_tend_reserve(int fd)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) || disk.f_bavail * disk.f_frsize < 4 * (uint64_t)RESERVE_BYTES)
        return;
    AUTO_CLOSE int reserve = openat(fd, RESERVE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (reserve >= 0 && fallocate(reserve, 0, 0, RESERVE_BYTES))
        folder_release_reserve(fd);
}
