#include "observe/preload_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <xxhash.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/reader.h"
#include "unwind/arch.h"

EMBED(preload_library, "libpreload.so");

// Others must not be able to swap the code that our programs load, but may have to read it.
static bool make_own_folder(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (!mkdir(path, 0755))
        chmod(path, 0755);
    return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && !statvfs(path, &mount) &&
           !(mount.f_flag & ST_NOEXEC);
}

static bool write_library(int fd, struct reader library)
{
    AUTO(error_release)
    struct pyro_error *error = fd_write_all(fd, library.data, library.len);
    return !error && !fchmod(fd, 0755);
}

// The file is written afresh each time, which also keeps cleaners of old files away from it.
static bool install_in(const char *parent, struct reader library, struct buf *path)
{
    path->len = 0;
    buf_printf(path, "%s/pyrometer-%u", parent, geteuid());
    if (*parent != '/' || strpbrk(parent, ": ") || !make_own_folder(buf_str(path)))
        return false;
    buf_printf(path, "/preload-%016" PRIx64 ".so",
               (uint64_t)XXH3_64bits(library.data, library.len));
    AUTO(buf_deinit) struct buf temporary = {0};
    buf_printf(&temporary, "%s.XXXXXX", buf_str(path));
    AUTO_CLOSE int fd = *buf_str(&temporary) ? mkostemp((char *)temporary.data, O_CLOEXEC) : -1;
    if (fd >= 0 && write_library(fd, library) && !rename(buf_str(&temporary), buf_str(path)))
        return true;
    if (fd >= 0)
        unlink(buf_str(&temporary));
    return false;
}

static struct pyro_error *install(struct reader library, bool only_in_memory, struct buf *path)
{
    const char *parents[] = {"/tmp", "/var/tmp", "/dev/shm", getenv("TMPDIR")};
    for (size_t i = 0; !only_in_memory && i < ARRAY_LEN(parents); i++)
        if (parents[i] && install_in(parents[i], library, path))
            return buf_error(path);

    // With no folder to write to, programs read it from our own descriptor, which stays open.
    AUTO_CLOSE int fd = memfd_create("pyrometer-preload", MFD_CLOEXEC);
    if (fd < 0 || !write_library(fd, library))
        return error_advise(error_errno(errno, "writing the preload library"),
                            "set TMPDIR to a folder that allows writing and running");
    path->len = 0;
    buf_printf(path, "/proc/%d/fd/%d", getpid(), take_fd(&fd));
    return buf_error(path);
}

struct pyro_error *preload_file_install(bool only_in_memory, struct buf *path)
{
    return install(reader_of(preload_library, EMBED_SIZE(preload_library)), only_in_memory, path);
}

struct pyro_error *preload_file_install_other(const void *library, size_t len, struct buf *path)
{
    return install(reader_of(library, len), false, path);
}

int preload_open_program(const char *program)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
    if (strchr(program, '/'))
        return open(program, flags);
    AUTO(buf_deinit) struct buf path = {0};
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        size_t len = strcspn(folder, ":");
        path.len = 0;
        buf_printf(&path, "%.*s/%s", (int)len, folder, program);
        if (!access(buf_str(&path), X_OK))
            return open(buf_str(&path), flags);
        folder += len;
    }
    return -1;
}

struct pyro_error *preload_check_program(const char *program)
{
    AUTO_CLOSE int fd = preload_open_program(program);
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL; // a script, or something that the exec will complain of
    if (header.e_machine != ARCH_ELF_MACHINE)
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "it is of another architecture, so nothing can be preloaded into it");
    Elf64_Phdr segment;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (pread(fd, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) > 0 &&
            segment.p_type == PT_INTERP)
            return NULL;
    return error_new(
        PYRO_ERROR_UNSUPPORTED,
        "it is statically linked, so nothing can be preloaded into it; profile its CPU "
        "time with BPF or perf events, or link it with libpyrometer");
}
