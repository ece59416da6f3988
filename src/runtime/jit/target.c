#include "runtime/jit/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    MAX_PROC_FILE = 256 * 1024,
    STAT_STATE = 3,
    STAT_THREADS = 20,
    STAT_START_TIME = 22
};
#define FILE_CLOCK_SLACK_NS (20 * NS_PER_MS) // files are stamped by a clock that lags a tick
#define UNKNOWN_USER ((uid_t)-1)

bool jit_target_read_proc(const struct jit_target *target, const char *name, struct buf *out)
{
    AUTO_CLOSE int fd = openat(target->proc_fd, name, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        pyro_error_destroy(fd_read_all(fd, MAX_PROC_FILE, out));
    return *buf_str(out) != '\0';
}

static const char *stat_field(const char *stat, int number)
{
    const char *at = strrchr(stat, ')');
    for (int i = STAT_STATE; at && i <= number; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static uint64_t read_start_ticks(const struct jit_target *target)
{
    AUTO(buf_deinit) struct buf stat = {0};
    jit_target_read_proc(target, "stat", &stat);
    return strtoull(stat_field(buf_str(&stat), STAT_START_TIME), NULL, 10);
}

char jit_target_state(const struct jit_target *target)
{
    AUTO(buf_deinit) struct buf stat = {0};
    jit_target_read_proc(target, "stat", &stat);
    char state = *stat_field(buf_str(&stat), STAT_STATE);
    bool is_alone = strtoul(stat_field(buf_str(&stat), STAT_THREADS), NULL, 10) <= 1;
    return (char)(strchr("ZX", state) && is_alone ? '\0' : state);
}

// Returns the last number of a line of /proc/PID/status.
static unsigned long last_number(const char *status, const char *label, unsigned long otherwise)
{
    const char *line = strstr(status, label);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return tab ? strtoul(tab, NULL, 10) : otherwise;
}

static int64_t read_start_ns(const struct jit_target *target)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return clock_wall_ns() - (now.tv_sec * NS_PER_SEC + now.tv_nsec) +
           (int64_t)target->start_ticks * (NS_PER_SEC / sysconf(_SC_CLK_TCK));
}

void jit_target_init(struct jit_target *target, pid_t pid, int64_t earliest_ns)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    *target = (struct jit_target){pid, .proc_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    AUTO(buf_deinit) struct buf status = {0};
    jit_target_read_proc(target, "status", &status);
    target->own_pid = (pid_t)last_number(buf_str(&status), "\nNSpid:", (unsigned long)pid);
    target->uid = (uid_t)last_number(buf_str(&status), "\nUid:", UNKNOWN_USER);
    target->gid = (gid_t)last_number(buf_str(&status), "\nGid:", getegid());
    target->start_ticks = read_start_ticks(target);
    target->start_ns = read_start_ns(target);
    jit_target_read_proc(target, "environ", &target->environment);
    target->tmp_fd = jit_target_open_folder(target, "/tmp");
    target->was_seen = jit_target_read_proc(target, "cmdline", &target->arguments);
    if (target->was_seen)
        return;
    target->start_ns = earliest_ns;
    if (target->tmp_fd < 0 && target->own_pid == pid)
        target->tmp_fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void jit_target_deinit(struct jit_target *target)
{
    close_fd(&target->proc_fd);
    close_fd(&target->tmp_fd);
    buf_deinit(&target->arguments);
    buf_deinit(&target->environment);
}

bool jit_target_is_same(const struct jit_target *earlier, const struct jit_target *now)
{
    // An exec keeps the pid and the start, but seldom the arguments.
    const struct buf *a = &earlier->arguments, *b = &now->arguments;
    return earlier->pid == now->pid &&
           (!now->was_seen || (earlier->start_ticks == now->start_ticks && a->len == b->len));
}

const char *jit_target_variable(const struct jit_target *target, const char *name)
{
    const char *all = (const char *)target->environment.data;
    size_t len = strlen(name);
    for (size_t at = 0; !target->environment.failed && at < target->environment.len;
         at += strlen(all + at) + 1)
        if (!strncmp(all + at, name, len) && all[at + len] == '=')
            return all + at + len + 1;
    return NULL;
}

bool jit_target_has_argument(const struct jit_target *target, const char *part)
{
    return target->arguments.len &&
           memmem(target->arguments.data, target->arguments.len, part, strlen(part));
}

size_t jit_target_read(const struct jit_target *target, uint64_t runtime_addr, void *out,
                       size_t len)
{
    ssize_t got = process_vm_readv(target->pid, &(struct iovec){out, len}, 1,
                                   &(struct iovec){(void *)runtime_addr, len}, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

// For kernels and sandboxes without openat2. It takes ownership of `fd`.
static int open_without_links(int fd, const char *path)
{
    AUTO_FREE char *copy = strdup(path);
    for (char *rest = copy, *part; fd >= 0 && (part = strsep(&rest, "/"));) {
        AUTO_CLOSE int parent = take_fd(&fd);
        if (strcmp(part, "..") != 0)
            fd = openat(parent, *part ? part : ".", O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    if (!copy)
        close_fd(&fd);
    return fd;
}

int jit_target_open_folder(const struct jit_target *target, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC};
    AUTO_CLOSE int base = openat(target->proc_fd, *path == '/' ? "root" : "cwd", (int)how.flags);
    if (base < 0)
        return -1;
    how.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS;
    int fd = (int)syscall(SYS_openat2, base, path, &how, sizeof how);
    return fd < 0 && (errno == ENOSYS || errno == EPERM) ? open_without_links(take_fd(&base), path)
                                                         : fd;
}

// Root's files count too, since a server may open its map before it gives up root.
static bool can_have_written(const struct jit_target *target, const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_nlink == 1 &&
           (status->st_uid == target->uid || !status->st_uid || target->uid == UNKNOWN_USER) &&
           status->st_mtim.tv_sec >= 0 && status->st_mtim.tv_sec < INT64_MAX / NS_PER_SEC &&
           status->st_mtim.tv_sec * NS_PER_SEC + status->st_mtim.tv_nsec >=
               target->start_ns - FILE_CLOCK_SLACK_NS;
}

bool jit_target_has_file(const struct jit_target *target, int folder_fd, const char *name,
                         struct stat *status)
{
    return !fstatat(folder_fd, name, status, AT_SYMLINK_NOFOLLOW) &&
           can_have_written(target, status);
}

int jit_target_open_file(const struct jit_target *target, int folder_fd, const char *name)
{
    // Merely opening a device can do harm, so we look at what we hold before we open that.
    struct stat status;
    AUTO_CLOSE int held = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (held < 0 || fstat(held, &status) || !can_have_written(target, &status))
        return -1;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", held);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool folder_any(int parent_fd, const char *path, void *context,
                bool (*visit)(void *context, const char *name))
{
    AUTO_CLOSE int fd = openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    take_fd(&fd);
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(folder));)
        found = visit(context, entry->d_name);
    closedir(folder);
    return found;
}
