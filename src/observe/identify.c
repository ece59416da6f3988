#include "observe/identify.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"

enum {
    LONGEST_COMMAND = 256 << 10, // Java's class comes after the whole class path
    MAX_ATTEMPTS = 8,
};

// A process can move to another cgroup, and a pod can change its labels. Asking costs more than a
// sample does, and most moves come early in a process's life, so the pauses grow.
static const int64_t FIRST_PAUSE_NS = NS_PER_SEC, LONGEST_PAUSE_NS = 60 * NS_PER_SEC;

// Takes ownership of `facts`, unless they are NULL.
static void set_facts(struct process_identity *identity, struct process_facts *facts)
{
    if (!facts)
        return;
    facts_unref(identity->facts);
    identity->facts = facts;
    identity->relabel_ns = 0;
}

// In version 1, a process that is exiting seems to be in the root of every hierarchy.
static bool ask_placement(pid_t tid, struct placement *out)
{
    return placement_of_thread(tid, out) && strlen(out->cgroup) > 1;
}

static const struct placement *known_placement(const struct identifier *identifier,
                                               const struct process *process)
{
    return process->identity.facts ? &process->identity.facts->placement : &identifier->usual;
}

// Goes by the kernel's records alone. For a script, the process's name is that of the script.
static void presume(struct identifier *identifier, struct process *process, const char *executable)
{
    struct process_evidence evidence = {process->name,
                                        executable,
                                        {process->name, strlen(process->name)},
                                        false,
                                        known_placement(identifier, process)};
    set_facts(&process->identity, facts_create(&evidence));
}

// Returns false if the process has no arguments to read: not yet, or not any more.
static bool ask(struct identifier *identifier, struct process *process, pid_t tid)
{
    AUTO(buf_deinit) struct buf command = {0};
    if (!procfs_read(tid, "cmdline", LONGEST_COMMAND, &command))
        return false;
    struct process_identity *identity = &process->identity;
    char path[PATH_MAX];
    const char *executable = identity->facts ? identity->facts->executable : "";
    if (!*executable) {
        procfs_executable(tid, path);
        executable = path;
    }
    struct placement placement;
    struct process_evidence evidence = {
        process->name,
        executable,
        {(const char *)command.data, command.len},
        false,
        ask_placement(tid, &placement) ? &placement : known_placement(identifier, process)};
    set_facts(identity, facts_create(&evidence));
    identity->attempts_left = 0;
    identity->placed_ns = clock_monotonic_ns();
    return true;
}

void identify_exec(struct identifier *identifier, struct process *process,
                   struct process_facts *before)
{
    if (!identifier)
        return;
    set_facts(&process->identity, facts_ref(before));
    presume(identifier, process, "");
    process->identity.attempts_left = MAX_ATTEMPTS;
    (void)vec_push(&identifier->unasked, process->pid); // else it is asked at its first sample
}

void identify_code(struct identifier *identifier, struct process *process,
                   const struct mapped_region *region)
{
    // After an exec, the executable is the first file to be mapped.
    const struct process_identity *identity = &process->identity;
    if (!identifier || !identity->attempts_left || !region->inode ||
        (identity->facts && *identity->facts->executable))
        return;
    AUTO_FREE char *path = procfs_path_of(region);
    presume(identifier, process, path ?: "");
}

void identify_running(struct identifier *identifier, struct process *process, pid_t tid)
{
    if (!identifier)
        return;
    facts_unref(TAKE(process->identity.facts));
    if (ask(identifier, process, tid))
        return;
    if (!procfs_is_kernel_thread(process->pid))
        return presume(identifier, process, "");
    process->name[strcspn(process->name, "/")] = '\0';
    struct process_evidence evidence = {process->name, .executable = "", .is_kernel_thread = true,
                                        .placement = &(struct placement){.cgroup = "/"}};
    set_facts(&process->identity, facts_create(&evidence));
}

void identify_newcomers(struct identifier *identifier, const struct map *processes)
{
    if (!identifier)
        return;
    size_t kept = 0;
    vec_each (pid, &identifier->unasked) {
        struct process *process = map_pointer(processes, (uint64_t)*pid);
        if (process && process->identity.attempts_left && !ask(identifier, process, *pid) &&
            --process->identity.attempts_left)
            identifier->unasked.items[kept++] = *pid;
    }
    identifier->unasked.len = kept;
}

static bool runs_another_program(const struct process_facts *facts, pid_t tid)
{
    char path[PATH_MAX];
    procfs_executable(tid, path);
    return *path && *facts->executable &&
           strcmp(path_basename(path), path_basename(facts->executable)) != 0;
}

static void follow_move(struct process_identity *identity, pid_t tid)
{
    struct placement now;
    if (!ask_placement(tid, &now) || !strcmp(now.cgroup, identity->facts->placement.cgroup))
        return;
    set_facts(identity, facts_moved(identity->facts, &now));
    identity->first_labelled_ns = 0;
}

static struct pyro_error *relabel_process(struct identifier *identifier, struct process *process)
{
    struct process_identity *identity = &process->identity;
    AUTO(arena_deinit) struct arena arena = {0};
    AUTO(label_set_deinit) struct label_set labels = {0};
    TRY(labeller_label(identifier->labeller, identity->facts, process->pid,
                       identity->first_labelled_ns, &labels, &arena));
    AUTO(buf_deinit) struct buf packed = {0};
    vec_each (label, &labels.list) {
        buf_append(&packed, label->name, strlen(label->name) + 1);
        buf_append(&packed, label->value, strlen(label->value) + 1);
    }
    TRY(buf_error(&packed));
    free(process->labels);
    process->labels_len = packed.len;
    process->labels = (char *)TAKE(packed.data);
    return NULL;
}

enum verdict identify_sampled(struct identifier *identifier, struct process *process, pid_t tid,
                              int64_t time_ns)
{
    struct process_identity *identity = &process->identity;
    if (identity->attempts_left)
        ask(identifier, process, tid);
    if (!identity->facts)
        identify_running(identifier, process, tid);
    if (identity->facts && time_ns >= identity->relabel_ns) {
        if (time_ns - identity->placed_ns >= FIRST_PAUSE_NS && !identity->facts->is_kernel_thread) {
            if (identity->placed_ns && runs_another_program(identity->facts, tid))
                return VERDICT_OUTDATED;
            follow_move(identity, tid);
            identity->placed_ns = time_ns;
        }
        identity->first_labelled_ns = identity->first_labelled_ns ?: time_ns;
        AUTO(error_release) struct pyro_error *error = relabel_process(identifier, process);
        int64_t pause_ns = FIRST_PAUSE_NS + 2 * (time_ns - identity->first_labelled_ns);
        identity->relabel_ns = error ? 0 : time_ns + MIN(pause_ns, LONGEST_PAUSE_NS);
    }
    return process->labels_len ? VERDICT_KEPT : VERDICT_DROPPED;
}

void identifier_deinit(struct identifier *identifier)
{
    vec_deinit(&identifier->unasked);
}
