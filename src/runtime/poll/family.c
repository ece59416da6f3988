#include "runtime/poll/family.h"

#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "runtime/poll/proc_file.h"

enum {
    MAX_NEW_PIDS = 4096,
    FORKED_WITHOUT_EXEC = 0x40,
    RANDOMISED = 0x400000,
};

// A pid is handed out a little before its process shows. Where the latest is not told, all
// processes are searched now and then.
static const int64_t LONGEST_BIRTH_NS = 30 * NS_PER_MS, SEARCH_GAP_NS = 100 * NS_PER_MS;

struct unborn {
    pid_t pid;
    int64_t since_ns;
};

struct lineage {
    pid_t parent, session;
    bool is_thread;
    uint64_t layout; // 0 if it is hidden, or not random
    bool has_execed;
};

static bool read_lineage(pid_t pid, struct lineage *out)
{
    char stat[1024];
    AUTO_CLOSE int fd = proc_file_open("/proc/%d/stat", pid);
    if (!proc_file_read(fd, stat, sizeof stat))
        return false;
    uint64_t flags = proc_stat_field(stat, 9);
    uint64_t layout[] = {proc_stat_field(stat, 26), proc_stat_field(stat, 28),
                         proc_stat_field(stat, 47)}; // its code, stack and heap
    *out = (struct lineage){
        .parent = (pid_t)proc_stat_field(stat, 4),
        .session = (pid_t)proc_stat_field(stat, 6),
        .is_thread = proc_stat_field(stat, 38) == UINT64_MAX, // it has no signal for its parent
        .layout = (flags & RANDOMISED) && layout[1] ? hash_bytes(layout, sizeof layout) : 0,
        .has_execed = !(flags & FORKED_WITHOUT_EXEC)};
    return true;
}

// A daemon forks twice, and the process in between may be gone before we have seen it.
static bool is_orphan_of_ours(const struct family *family, const struct lineage *lineage)
{
    if (!lineage->layout || lineage->has_execed)
        return false;
    struct lineage parent;
    map_each (member, &family->members)
        if (member->number == lineage->layout)
            return !read_lineage(lineage->parent, &parent) || parent.layout != lineage->layout;
    return false;
}

static bool adopt(struct family *family, pid_t pid, uint64_t layout, pid_list *found)
{
    struct map_entry *entry = map_put(&family->members, (uint64_t)pid);
    if (entry)
        entry->number = layout;
    return entry && vec_push(found, pid);
}

static struct pyro_error *consider(struct family *family, pid_t pid, const struct lineage *lineage,
                                   pid_list *found)
{
    if (lineage->is_thread || pid == getpid() || map_find(&family->members, (uint64_t)pid))
        return NULL;
    bool is_ours = map_find(&family->members, (uint64_t)lineage->parent) ||
                   map_find(&family->members, (uint64_t)lineage->session) ||
                   is_orphan_of_ours(family, lineage);
    return is_ours && !adopt(family, pid, lineage->layout, found) ? error_no_memory() : NULL;
}

static struct pyro_error *search_all(struct family *family, pid_list *found)
{
    for (size_t known = 0; known != family->members.len;) {
        known = family->members.len;
        AUTO(vec_deinit) pid_list parents = {0};
        AUTO(vec_deinit) pid_list children = {0};
        map_each (member, &family->members)
            if (!vec_push(&parents, (pid_t)member->key))
                return error_no_memory();
        TRY(procfs_children(&parents, &children));
        struct lineage lineage;
        vec_each (child, &children)
            if (read_lineage(*child, &lineage))
                TRY(consider(family, *child, &lineage, found));
    }
    return NULL;
}

// Either file ends with it.
static pid_t read_latest(const struct family *family)
{
    char text[128];
    proc_file_read(family->latest_fd, text, sizeof text);
    return (pid_t)strtol(strrchr(text, ' ') ?: text, NULL, 10);
}

struct pyro_error *family_init(struct family *family, pid_t pid, pid_list *found)
{
    *family = (struct family){.latest_fd = proc_file_open("/proc/sys/kernel/ns_last_pid")};
    if (family->latest_fd < 0)
        family->latest_fd = proc_file_open("/proc/loadavg");
    family->latest = read_latest(family);
    if (!map_put(&family->members, (uint64_t)pid))
        return error_no_memory();
    family_note_program(family, pid);
    return search_all(family, found);
}

void family_deinit(struct family *family)
{
    map_deinit(&family->members);
    close_fd(&family->latest_fd);
    vec_deinit(&family->unborn);
}

void family_note_program(struct family *family, pid_t pid)
{
    struct map_entry *member = map_find(&family->members, (uint64_t)pid);
    struct lineage lineage;
    if (member && read_lineage(pid, &lineage) && lineage.layout)
        member->number = lineage.layout;
}

void family_forget(struct family *family, pid_t pid)
{
    map_remove(&family->members, (uint64_t)pid);
}

static struct pyro_error *look_at_unborn(struct family *family, int64_t now_ns, pid_list *found)
{
    size_t count = family->unborn.len;
    family->unborn.len = 0;
    for (size_t i = 0; i < count; i++) {
        struct unborn unborn = family->unborn.items[i];
        struct lineage lineage;
        // Asking for its group is the cheapest way to tell that a pid is in use.
        if (getpgid(unborn.pid) >= 0 && read_lineage(unborn.pid, &lineage))
            TRY(consider(family, unborn.pid, &lineage, found));
        else if (now_ns - unborn.since_ns < LONGEST_BIRTH_NS)
            family->unborn.items[family->unborn.len++] = unborn;
    }
    return NULL;
}

struct pyro_error *family_update(struct family *family, int64_t now_ns, bool has_stirred,
                                 pid_list *found)
{
    family->is_due |= has_stirred;
    if (!family->is_due)
        return look_at_unborn(family, now_ns, found);
    pid_t former = family->latest;
    family->latest = read_latest(family);
    if (!family->latest && now_ns - family->searched_at_ns < SEARCH_GAP_NS)
        return NULL;
    family->is_due = false;
    if (!family->latest || family->latest < former || family->latest - former > MAX_NEW_PIDS) {
        family->searched_at_ns = now_ns;
        return search_all(family, found);
    }
    for (pid_t pid = former + 1; pid <= family->latest; pid++)
        if (!vec_push(&family->unborn, (struct unborn){pid, now_ns}))
            return error_no_memory();
    return look_at_unborn(family, now_ns, found);
}
