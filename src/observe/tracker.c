#include "observe/tracker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/clock.h"

enum {
    RING_SIZE = 256 * 1024
};

static const int64_t LINGER_NS = NS_PER_SEC / 2;

struct pyro_error *tracker_init(struct tracker *tracker, const struct log *log)
{
    tracker->binaries.log = log;
    return perf_rings_init(&tracker->rings, RING_SIZE, true);
}

struct pyro_error *tracker_attach(struct tracker *tracker, struct perf_event_attr event,
                                  struct perf_scope scope)
{
    event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
    return perf_rings_attach(&tracker->rings, &event, scope, &tracker->events);
}

static void forget_thread(struct tracker *tracker, struct thread *thread, int64_t time_ns)
{
    tracker->on_exit(tracker, thread, time_ns);
    struct process *process = thread->process;
    map_remove(&tracker->threads, (uint64_t)thread->tid);
    free(thread);
    if (--process->thread_count)
        return;
    map_remove(&tracker->processes, (uint64_t)process->pid);
    interpreters_forget(tracker->interpreters, process);
    process_destroy(process);
}

static void forget_threads_if(struct tracker *tracker, int64_t time_ns,
                              bool (*is_gone)(struct thread *thread, const void *context),
                              const void *context)
{
    AUTO(vec_deinit) VEC(struct thread *) gone = {0};
    map_each (entry, &tracker->threads)
        if (is_gone(entry->pointer, context))
            (void)vec_push(&gone, entry->pointer); // a later sweep gets what does not fit
    vec_each (thread, &gone)
        forget_thread(tracker, *thread, time_ns);
}

static void note_code(struct tracker *tracker, const struct thread *thread,
                      const struct mapped_region *region)
{
    struct process *process = thread->process;
    process_map(process, &tracker->binaries, thread->tid, region);
    jit_notice(tracker->jit, &process->jit, process->pid, region);
    interpreters_notice(tracker->interpreters, process, process_find(process, region->start));
}

struct map_reader {
    struct tracker *tracker;
    const struct thread *thread;
};

static void map_region(void *context, const struct mapped_region *region)
{
    const struct map_reader *reader = context;
    note_code(reader->tracker, reader->thread, region);
}

static void read_from_proc(struct tracker *tracker, const struct thread *thread)
{
    thread->process->is_known = true;
    procfs_name(thread->process->pid, thread->process->name);
    log_failure(tracker->binaries.log, LOG_LEVEL_DEBUG,
                procfs_regions(thread->tid, map_region, &(struct map_reader){tracker, thread}));
    identify_running(tracker->identifier, thread->process, thread->tid);
}

// Returns a zeroed object that the map now holds, or NULL.
static void *add_new(struct map *map, pid_t id, size_t size)
{
    AUTO_FREE void *object = calloc(1, size);
    struct map_entry *entry = object ? map_put(map, (uint64_t)id) : NULL;
    return entry ? (entry->pointer = TAKE(object)) : NULL;
}

// Adds a thread in place of any that had its id. A process that is new starts out empty.
static struct thread *add_thread(struct tracker *tracker, pid_t pid, pid_t tid, int64_t now_ns)
{
    struct thread *thread = map_pointer(&tracker->threads, (uint64_t)tid);
    if (thread)
        forget_thread(tracker, thread, now_ns);
    if (!(thread = add_new(&tracker->threads, tid, sizeof *thread)))
        return NULL;
    struct process *process = map_pointer(&tracker->processes, (uint64_t)pid);
    if (!process && !(process = add_new(&tracker->processes, pid, sizeof *process))) {
        map_remove(&tracker->threads, (uint64_t)tid);
        free(thread);
        return NULL;
    }
    process->pid = pid;
    process->active_ns = now_ns;
    process->thread_count++;
    *thread = (struct thread){.tid = tid, .process = process, .last_seen_ns = now_ns};
    return thread;
}

struct thread *tracker_thread(struct tracker *tracker, pid_t pid, pid_t tid, int64_t now_ns)
{
    struct thread *thread = map_pointer(&tracker->threads, (uint64_t)tid);
    if (!thread || thread->process->pid != pid)
        thread = add_thread(tracker, pid, tid, now_ns);
    if (thread && !thread->process->is_known)
        read_from_proc(tracker, thread);
    return thread;
}

const char *tracker_thread_name(struct thread *thread)
{
    if (thread->tid == thread->process->pid)
        return thread->process->name;
    if (!*thread->name) {
        memcpy(thread->name, thread->process->name, sizeof thread->name); // in case it has gone
        procfs_name(thread->tid, thread->name);
    }
    return thread->name;
}

static bool belongs_to(struct thread *thread, const void *process)
{
    return thread->process == process;
}

void tracker_forget_process(struct tracker *tracker, const struct process *process, int64_t now_ns)
{
    forget_threads_if(tracker, now_ns, belongs_to, process);
}

// Starts a process afresh: after an exec, or when its id is used again.
static struct thread *restart_process(struct tracker *tracker, pid_t pid, int64_t time_ns)
{
    const struct process *old = map_pointer(&tracker->processes, (uint64_t)pid);
    const struct thread *leader = map_pointer(&tracker->threads, (uint64_t)pid);
    if (old && (old->thread_count > 1 || !leader || leader->process != old))
        tracker_forget_process(tracker, old, time_ns);
    return add_thread(tracker, pid, pid, time_ns);
}

static void on_fork(struct tracker *tracker, struct perf_record *record)
{
    struct reader *r = &record->body;
    pid_t pid = (pid_t)read_u32le(r), parent_pid = (pid_t)read_u32le(r), tid = (pid_t)read_u32le(r);
    if (pid != tid) {
        add_thread(tracker, pid, tid, record->time_ns);
        return;
    }
    // The child may be gone before we hear of it, and then all that we know is its parent's.
    if (tracker->watches_cpus && parent_pid > 0)
        tracker_thread(tracker, parent_pid, (pid_t)read_u32le(r), record->time_ns);
    struct thread *thread = restart_process(tracker, pid, record->time_ns);
    const struct process *parent = map_pointer(&tracker->processes, (uint64_t)parent_pid);
    if (!thread || !parent)
        return;
    thread->process->parent = parent_pid;
    process_inherit(thread->process, parent);
    interpreters_inherit(tracker->interpreters, thread->process, parent);
}

static void on_exit_record(struct tracker *tracker, struct perf_record *record)
{
    reader_seek(&record->body, 2 * sizeof(uint32_t)); // past the process and its parent
    struct thread *thread = map_pointer(&tracker->threads, read_u32le(&record->body));
    if (!thread)
        return;
    if (!tracker->watches_cpus)
        return forget_thread(tracker, thread, record->time_ns);
    thread->exited_ns = record->time_ns;
    if (thread->process->thread_count == 1 && thread->tid == thread->process->pid) {
        interpreters_forget(tracker->interpreters, thread->process);
        process_unmap_all(thread->process);
    }
}

static void on_exec(struct tracker *tracker, pid_t pid, const char *name, int64_t time_ns)
{
    const struct process *old = map_pointer(&tracker->processes, (uint64_t)pid);
    struct process_facts *facts = old ? facts_ref(old->identity.facts) : NULL;
    pid_t parent = old ? old->parent : 0;
    const struct thread *thread = restart_process(tracker, pid, time_ns);
    if (thread) {
        snprintf(thread->process->name, PROCESS_NAME_SIZE, "%s", name);
        thread->process->is_known = true;
        thread->process->parent = parent;
        identify_exec(tracker->identifier, thread->process, facts);
    }
    facts_unref(facts);
}

static void on_name(struct tracker *tracker, struct perf_record *record)
{
    struct reader *r = &record->body;
    pid_t pid = (pid_t)read_u32le(r), tid = (pid_t)read_u32le(r);
    if (pid != tid) {
        struct thread *thread = map_pointer(&tracker->threads, (uint64_t)tid);
        if (thread)
            snprintf(thread->name, sizeof thread->name, "%s", read_cstr(r));
        return;
    }
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        return on_exec(tracker, pid, read_cstr(r), record->time_ns);
    const struct thread *thread = tracker_thread(tracker, pid, tid, record->time_ns);
    if (thread)
        snprintf(thread->process->name, PROCESS_NAME_SIZE, "%s", read_cstr(r));
}

static void on_mmap(struct tracker *tracker, struct perf_record *record)
{
    struct reader *r = &record->body;
    pid_t pid = (pid_t)read_u32le(r), tid = (pid_t)read_u32le(r);
    struct mapped_region region = {.start = read_u64le(r)};
    region.end = region.start + read_u64le(r);
    region.file_offset = read_u64le(r);
    uint32_t major = read_u32le(r), minor = read_u32le(r);
    region.device = makedev(major, minor);
    region.inode = read_u64le(r);
    read_bytes(r, 16); // the inode's generation, the protection and the flags
    region.path = read_cstr(r);
    struct thread *thread = tracker_thread(tracker, pid, tid, record->time_ns);
    if (!thread)
        return;
    note_code(tracker, thread, &region);
    identify_code(tracker->identifier, thread->process, &region);
}

void tracker_doubt_all(struct tracker *tracker)
{
    map_each (entry, &tracker->processes)
        ((struct process *)entry->pointer)->is_known = false;
}

void tracker_advance(struct tracker *tracker, int64_t until_ns)
{
    for (struct perf_record record; perf_rings_next(&tracker->rings, until_ns, &record);) {
        // Each begins with its process, which has no id if it is outside our PID namespace.
        struct reader start = record.body;
        if (record.type != PERF_RECORD_LOST && (pid_t)read_u32le(&start) <= 0)
            continue;
        switch (record.type) {
        case PERF_RECORD_FORK:
            on_fork(tracker, &record);
            break;
        case PERF_RECORD_EXIT:
            on_exit_record(tracker, &record);
            break;
        case PERF_RECORD_COMM:
            on_name(tracker, &record);
            break;
        case PERF_RECORD_MMAP2:
            on_mmap(tracker, &record);
            break;
        case PERF_RECORD_LOST:
            tracker_doubt_all(tracker);
            break;
        default:
            break;
        }
    }
}

// A thread must be missing twice: the first time, its last records may still be in the rings.
static bool is_still_missing(struct thread *thread, const void *unused)
{
    (void)unused;
    bool was_missing = thread->missing;
    thread->missing = tgkill(thread->process->pid, thread->tid, 0) && errno == ESRCH;
    return was_missing && thread->missing;
}

void tracker_sweep(struct tracker *tracker, int64_t now_ns)
{
    forget_threads_if(tracker, now_ns, is_still_missing, NULL);
    binary_cache_sweep(&tracker->binaries);
}

static bool has_lingered(struct thread *thread, const void *until_ns)
{
    return thread->exited_ns &&
           MAX(thread->exited_ns, thread->last_seen_ns) < *(const int64_t *)until_ns;
}

void tracker_forget_exited(struct tracker *tracker, int64_t now_ns)
{
    forget_threads_if(tracker, now_ns, has_lingered, &(int64_t){now_ns - LINGER_NS});
}

static bool is_idle(struct thread *thread, const void *since_ns)
{
    return thread->process->active_ns <= *(const int64_t *)since_ns;
}

void tracker_forget_idle(struct tracker *tracker, int64_t idle_since_ns, int64_t now_ns)
{
    forget_threads_if(tracker, now_ns, is_idle, &idle_since_ns);
}

static bool is_any(struct thread *thread, const void *unused)
{
    (void)thread, (void)unused;
    return true;
}

void tracker_forget_all(struct tracker *tracker, int64_t now_ns)
{
    forget_threads_if(tracker, now_ns, is_any, NULL);
}

void tracker_deinit(struct tracker *tracker)
{
    fd_list_deinit(&tracker->events);
    perf_rings_deinit(&tracker->rings);
    tracker_forget_all(tracker, 0);
    map_deinit(&tracker->threads);
    map_deinit(&tracker->processes);
    binary_cache_deinit(&tracker->binaries);
}
