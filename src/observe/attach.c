#include "observe/attach.h"

#include "base/clock.h"

// A target that starts threads without pause could keep us searching; those inherit anyway.
enum {
    MAX_ROUNDS = 8
};

struct attacher {
    const struct target *target;
    int64_t period_ns;
    struct tracker *tracker;
    struct sampler *sampler;
    pid_list processes;
    bool found_more;
};

static void attacher_deinit(struct attacher *attacher)
{
    vec_deinit(&attacher->processes);
}

static struct perf_event_attr inherited(const struct target *target, enum perf_sw_ids which)
{
    struct perf_event_attr attr = perf_software_event(which);
    attr.inherit = 1;
    attr.inherit_thread = !target->with_subprocesses;
    attr.disabled = attr.enable_on_exec = target->awaits_exec;
    return attr;
}

static struct pyro_error *attach_thread(struct attacher *attacher, pid_t tid)
{
    struct perf_event_attr clock = inherited(attacher->target, PERF_COUNT_SW_CPU_CLOCK);
    struct perf_scope scope = {SCOPE_THREAD, tid};
    clock.sample_period = (uint64_t)attacher->period_ns;
    TRY(tracker_attach(attacher->tracker, inherited(attacher->target, PERF_COUNT_SW_DUMMY), scope));
    return attacher->sampler->ops->attach(attacher->sampler, clock, scope);
}

// Attaches to the threads that have neither been attached to nor inherited the events.
static struct pyro_error *attach_process(struct attacher *attacher, pid_t pid)
{
    AUTO(vec_deinit) pid_list threads = {0};
    TRY(procfs_threads(pid, &threads));
    // A thread that has inherited is known by its fork record, which follows its entry in /proc.
    if (attacher->tracker->events.len)
        nanosleep(&(struct timespec){.tv_nsec = 200 * NS_PER_US}, NULL);
    tracker_advance(attacher->tracker, clock_monotonic_ns());
    size_t attached = 0;
    vec_each (tid, &threads) {
        if (map_find(&attacher->tracker->threads, (uint64_t)*tid))
            continue;
        struct pyro_error *error = attach_thread(attacher, *tid);
        if (error && pyro_error_code(error) != PYRO_ERROR_NOT_FOUND)
            return error;
        if (!error)
            threads.items[attached++] = *tid;
        pyro_error_destroy(error);
    }
    threads.len = attached;
    attacher->found_more |= attached > 0;
    // Mappings are read only now, so that a change by any thread from here on leaves a record.
    struct process *known = map_pointer(&attacher->tracker->processes, (uint64_t)pid);
    if (known && attached)
        known->is_known = false;
    vec_each (tid, &threads)
        if (!tracker_thread(attacher->tracker, pid, *tid, clock_monotonic_ns()))
            return error_no_memory();
    return NULL;
}

static struct pyro_error *find_descendants(struct attacher *attacher)
{
    attacher->processes.len = 1;
    for (size_t searched = 0; searched < attacher->processes.len;) {
        AUTO(vec_deinit) pid_list children = {0};
        pid_list generation = {attacher->processes.items + searched,
                               attacher->processes.len - searched};
        searched = attacher->processes.len;
        TRY(procfs_children(&generation, &children));
        vec_each (child, &children)
            if (*child != getpid() && !vec_push(&attacher->processes, *child))
                return error_no_memory();
    }
    return NULL;
}

static struct pyro_error *attach_round(struct attacher *attacher, bool is_first)
{
    if (attacher->target->with_subprocesses)
        TRY(find_descendants(attacher));
    vec_each (pid, &attacher->processes) {
        struct pyro_error *error = attach_process(attacher, *pid);
        if (is_first && *pid == attacher->target->pid)
            TRY(error);
        else if (error && pyro_error_code(error) == PYRO_ERROR_NOT_FOUND)
            pyro_error_destroy(error);
        else
            log_failure(attacher->tracker->binaries.log,
                        is_first ? LOG_LEVEL_WARN : LOG_LEVEL_DEBUG,
                        error_wrap(error, "leaving out subprocess %d", *pid));
    }
    return NULL;
}

struct pyro_error *attach_target(const struct target *target, int64_t period_ns,
                                 struct tracker *tracker, struct sampler *sampler)
{
    AUTO(attacher_deinit) struct attacher attacher = {target, period_ns, tracker, sampler};
    if (target->awaits_exec)
        return attach_thread(&attacher, target->pid);
    if (!vec_push(&attacher.processes, target->pid))
        return error_no_memory();
    TRY(attach_round(&attacher, true));
    if (!attacher.found_more)
        return error_new(PYRO_ERROR_NOT_FOUND, "it has exited");
    for (int round = 1; attacher.found_more && round < MAX_ROUNDS; round++) {
        attacher.found_more = false;
        TRY(attach_round(&attacher, false));
    }
    return NULL;
}
