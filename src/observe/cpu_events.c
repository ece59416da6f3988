#include "observe/cpu_events.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/hash.h"

static uint64_t mix_inode(uint64_t hash, const char *path)
{
    struct stat status;
    return hash_u64(hash + (stat(path, &status) ? 0 : status.st_ino));
}

// A CPU's topology folder is made anew each time that it comes online, so even a CPU that went and
// came back between two looks is noticed.
static uint64_t take_fingerprint(const struct target *target, const cpu_list *cpus)
{
    uint64_t hash = target->kind == SCOPE_CGROUP ? mix_inode(0, target->cgroup) : 0;
    vec_each (cpu, cpus) {
        char path[64];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology", *cpu);
        hash = mix_inode(hash + (uint64_t)*cpu, path);
    }
    return hash;
}

static struct pyro_error *open_on(struct cpu_events *events, struct perf_scope scope)
{
    struct perf_event_attr clock = perf_software_event(PERF_COUNT_SW_CPU_CLOCK);
    clock.sample_period = (uint64_t)events->period_ns;
    clock.exclude_idle = 1;
    TRY(tracker_attach(events->tracker, perf_software_event(PERF_COUNT_SW_DUMMY), scope));
    return events->sampler->ops->attach(events->sampler, clock, scope);
}

struct pyro_error *cpu_events_open(struct cpu_events *events)
{
    const struct target *target = events->target;
    AUTO(vec_deinit) cpu_list cpus = {0};
    TRY(list_online_cpus(&cpus));
    uint64_t fingerprint = take_fingerprint(target, &cpus);
    AUTO_CLOSE int cgroup_fd = -1;
    if (target->kind == SCOPE_CGROUP &&
        (cgroup_fd = open(target->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_errno(errno, "opening %s", target->cgroup);
    vec_each (cpu, &cpus) {
        struct pyro_error *error =
            open_on(events, (struct perf_scope){target->kind, 0, cgroup_fd, *cpu});
        if (error && cgroup_fd >= 0 && pyro_error_code(error) == PYRO_ERROR_NOT_FOUND)
            return error_advise(error,
                                "name the cgroup in the hierarchy of the perf_event controller, "
                                "and in version 2 enable some controller in its parents");
        TRY(error);
    }
    events->fingerprint = fingerprint;
    return NULL;
}

bool cpu_events_are_stale(const struct cpu_events *events)
{
    const struct target *target = events->target;
    AUTO(vec_deinit) cpu_list cpus = {0};
    AUTO(error_release) struct pyro_error *error = list_online_cpus(&cpus);
    return !error && (target->kind != SCOPE_CGROUP || !access(target->cgroup, F_OK)) &&
           take_fingerprint(target, &cpus) != events->fingerprint;
}

void cpu_events_close(struct cpu_events *events)
{
    fd_list_deinit(&events->sampler->clocks);
    fd_list_deinit(&events->tracker->events);
}

static bool is_cgroup(const char *folder)
{
    struct statfs system;
    return !statfs(folder, &system) &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

// The perf_event controller is in cgroup2 unless a hierarchy of version 1 has taken it.
static void find_hierarchy(struct buf *folder)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char text[4096];
    for (struct mntent mount; mounts && getmntent_r(mounts, &mount, text, sizeof text);) {
        if (!strcmp(mount.mnt_type, "cgroup")
                ? !!hasmntopt(&mount, "perf_event")
                : !folder->len && !strcmp(mount.mnt_type, "cgroup2")) {
            folder->len = 0;
            buf_puts(folder, mount.mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
}

struct pyro_error *cgroup_find(const char *name, struct buf *folder)
{
    if (!*name)
        return error_new(PYRO_ERROR_INVALID, "the cgroup's name is empty");
    if (*name == '/' && is_cgroup(name)) {
        buf_puts(folder, name);
        return buf_error(folder);
    }
    find_hierarchy(folder);
    if (!folder->len)
        return error_new(PYRO_ERROR_NOT_FOUND, "no cgroup file system is mounted");
    buf_printf(folder, "%s%s", *name == '/' ? "" : "/", name);
    if (!is_cgroup(buf_str(folder)))
        return error_new(PYRO_ERROR_NOT_FOUND,
                         "there is no cgroup %s; /proc/PID/cgroup names that of a process", name);
    return NULL;
}
