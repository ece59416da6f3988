#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>

#include "base/file.h"
#include "store/segment.h"

#define MARK_FILE "FORMAT"
#define MARK_DRAFT "FORMAT.new"
#define MARK_PREFIX "pyrometer store "

static struct pyro_error *check_mark(int mark)
{
    AUTO(buf_deinit) struct buf content = {0};
    TRY(error_wrap(fd_read_all(mark, 4096, &content), MARK_FILE));
    const char *text = buf_str(&content);
    unsigned long version = 0;
    if (!strncmp(text, MARK_PREFIX, strlen(MARK_PREFIX)))
        version = strtoul(text + strlen(MARK_PREFIX), NULL, 10);
    if (!version)
        return error_new(PYRO_ERROR_CORRUPT,
                         "its file " MARK_FILE " is not Pyrometer's; choose another folder");
    if (version > STORE_FORMAT)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "it has format %lu, and this version reads format %d; upgrade pyrometer, "
                         "or choose another folder",
                         version, STORE_FORMAT);
    return NULL;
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
    AUTO_CLOSE int mark = openat(folder, MARK_FILE, O_RDONLY | O_CLOEXEC);
    if (mark < 0 && errno != ENOENT)
        return error_errno(errno, "opening " MARK_FILE);
    if (mark >= 0)
        TRY(check_mark(mark));
    if (faccessat(folder, ".", W_OK, AT_EACCESS))
        return error_advise(error_errno(errno, "writing there"), "choose a folder of your own");
    *is_new = mark < 0;
    *fd = take_fd(&folder);
    return NULL;
}

struct pyro_error *folder_mark(int fd)
{
    AUTO_CLOSE int draft = openat(fd, MARK_DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (draft < 0 || dprintf(draft, MARK_PREFIX "%d\n", STORE_FORMAT) < 0 || fsync(draft) ||
        renameat(fd, MARK_DRAFT, fd, MARK_FILE) || fsync(fd))
        return error_errno(errno, "writing " MARK_FILE);

    // The folder may be new too. Its parent need not be readable, so this is best effort.
    AUTO_CLOSE int parent = openat(fd, "..", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (parent >= 0)
        fsync(parent);
    return NULL;
}
