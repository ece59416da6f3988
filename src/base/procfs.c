#include "base/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/own_descriptors.h"

enum {
    LARGEST_PROC_FILE = 256 << 20
};

struct proc_path {
    char text[64];
};

static struct proc_path proc_path(pid_t id, const char *entry)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", id, entry);
    return path;
}

static struct pyro_error *list_ids(const char *folder, pid_list *out)
{
    DIR *dir = opendir(folder);
    if (!dir)
        return error_errno(errno, "listing %s", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(dir));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        ok = id <= 0 || vec_push(out, id);
    }
    closedir(dir);
    return ok ? NULL : error_no_memory();
}

struct pyro_error *procfs_threads(pid_t pid, pid_list *out)
{
    return list_ids(proc_path(pid, "task").text, out);
}

// Returns the text of a process's file, or "" if it has gone.
static const char *read_entry(pid_t pid, const char *entry, struct buf *text)
{
    pyro_error_destroy(file_read(proc_path(pid, entry).text, LARGEST_PROC_FILE, text));
    return buf_str(text);
}

bool procfs_read(pid_t id, const char *entry, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = open(proc_path(id, entry).text, O_RDONLY | O_CLOEXEC);
    size_t start = out->len;
    // These files fill each read as far as they can, so a short one is the last.
    for (size_t left = limit, step = 1024; fd >= 0 && left; step *= 4) {
        size_t wanted = MIN(step, left);
        uint8_t *room = buf_reserve(out, wanted);
        ssize_t len = room ? read(fd, room, wanted) : 0;
        out->len += (size_t)MAX(len, 0);
        left = len == (ssize_t)wanted ? left - wanted : 0;
    }
    return out->len > start;
}

enum stat_field {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
};

static long read_stat(pid_t pid, enum stat_field field)
{
    // The line reads "pid (name) state parent ...", and the name may hold anything.
    AUTO(buf_deinit) struct buf text = {0};
    const char *at = strrchr(read_entry(pid, "stat", &text), ')');
    for (enum stat_field passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtol(at, NULL, 10) : 0;
}

bool procfs_is_kernel_thread(pid_t pid)
{
    const long kernel_thread_flag = 0x200000;
    return read_stat(pid, STAT_FLAGS) & kernel_thread_flag;
}

struct pyro_error *procfs_children(const pid_list *parents, pid_list *out)
{
    AUTO(vec_deinit) pid_list all = {0};
    TRY(list_ids("/proc", &all));
    vec_each (pid, &all) {
        pid_t parent = (pid_t)read_stat(*pid, STAT_PARENT);
        vec_each (candidate, parents)
            if (*candidate == parent && !vec_push(out, *pid))
                return error_no_memory();
    }
    return NULL;
}

void procfs_name(pid_t pid, char name[static PROCESS_NAME_SIZE])
{
    AUTO(buf_deinit) struct buf text = {0};
    const char *line = read_entry(pid, "comm", &text);
    if (*line)
        snprintf(name, PROCESS_NAME_SIZE, "%.*s", (int)strlen(line) - 1, line);
}

struct pyro_error *procfs_regions(pid_t tid,
                                  void (*visit)(void *context, const struct mapped_region *region),
                                  void *context)
{
    AUTO(buf_deinit) struct buf text = {0};
    TRY(file_read(proc_path(tid, "maps").text, LARGEST_PROC_FILE, &text));
    if (!*buf_str(&text))
        return buf_error(&text);
    char *rest = (char *)text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct mapped_region region;
        if (maps_line_parse(line, &region))
            visit(context, &region);
    }
    return NULL;
}

static size_t len_without_deleted(const char *path)
{
    static const char deleted[] = " (deleted)";
    size_t len = strlen(path), suffix = sizeof deleted - 1;
    return len > suffix && !strcmp(path + len - suffix, deleted) ? len - suffix : len;
}

char *procfs_path_of(const struct mapped_region *region)
{
    return strndup(region->path, len_without_deleted(region->path));
}

void procfs_executable(pid_t id, char path[static PATH_MAX])
{
    ssize_t len = readlink(proc_path(id, "exe").text, path, PATH_MAX - 1);
    path[MAX(len, 0)] = '\0';
    path[len_without_deleted(path)] = '\0';
}

static bool is_mapped_file(const struct stat *status, const struct mapped_region *region)
{
    // Overlay file systems and btrfs tell stat() a made-up device, whose major number is 0.
    return S_ISREG(status->st_mode) &&
           (!region || (status->st_ino == region->inode &&
                        (status->st_dev == region->device || !major(status->st_dev))));
}

// The profiled program chooses these paths, so nothing but a regular file may be opened.
static int open_if_mapped(const char *path, const struct mapped_region *region)
{
    struct stat status;
    if (stat(path, &status) || !is_mapped_file(&status, region))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || (!fstat(fd, &status) && is_mapped_file(&status, region)))
        return fd;
    close_if_ours(fd, O_NONBLOCK);
    return -1;
}

static bool links_to_name_of(const char *link, const struct mapped_region *region)
{
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) < 0)
        return false;
    const char *found = path_basename(target), *wanted = path_basename(region->path);
    size_t len = strlen(wanted);
    return !strncmp(found, wanted, len) && (!found[len] || !strcmp(found + len, " (deleted)"));
}

int procfs_open_mapped(pid_t tid, const struct mapped_region *region)
{
    // Only root may follow this link. It leads to whatever is at the address by now, which after a
    // dlclose() is often the next library.
    char link[sizeof(struct proc_path)], rooted[PATH_MAX + sizeof(struct proc_path)];
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, region->start,
             region->end);
    snprintf(rooted, sizeof rooted, "/proc/%d/root%s", tid, region->path);
    struct proc_path program = proc_path(tid, "exe");
    const char *paths[] = {link, rooted, program.text, region->path};
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < ARRAY_LEN(paths); i++)
        fd = open_if_mapped(paths[i], region);
    // An overlay may tell stat() another inode than the one that is mapped.
    return fd < 0 && links_to_name_of(link, region) ? open_if_mapped(link, NULL) : fd;
}

static bool same_object(const char *one, const char *other)
{
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int procfs_open_other_root(pid_t tid)
{
    struct proc_path root = proc_path(tid, "root");
    if (same_object(root.text, "/") &&
        same_object(proc_path(tid, "ns/mnt").text, "/proc/self/ns/mnt"))
        return -1;
    return open(root.text, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

uint32_t procfs_inner_pid_namespace(void)
{
    const ino_t first_namespace = 0xeffffffc;
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) || status.st_ino == first_namespace)
        return 0;
    return (uint32_t)status.st_ino;
}
