#include "observe/interpreters.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

static void send_plan(struct interpreters *interpreters, const struct process *process)
{
    if (bpf_map_update_elem(interpreters->plans_fd, &process->pid, &process->runtime->plan,
                            BPF_ANY))
        log_failure(interpreters->log, LOG_LEVEL_DEBUG,
                    error_errno(errno, "following the interpreter of process %d", process->pid));
}

static void adopt(struct interpreters *interpreters, struct process *process, struct engine *engine,
                  uint64_t bias)
{
    log_failure(interpreters->log, LOG_LEVEL_DEBUG,
                runtime_create(engine, process->pid, bias, interpreters->log, &process->runtime));
    if (process->runtime)
        send_plan(interpreters, process);
}

void interpreters_notice(struct interpreters *interpreters, struct process *process,
                         const struct code_region *region)
{
    struct engine *engine = region && region->binary ? region->binary->engine : NULL;
    if (!interpreters || !engine)
        return;
    // The loader maps a file whole before it maps each part, and a library may be loaded again.
    const struct runtime *known = process->runtime;
    if (known && (known->engine != engine || known->bias == region->bias))
        return;
    interpreters_forget(interpreters, process);
    adopt(interpreters, process, engine, region->bias);
}

void interpreters_inherit(struct interpreters *interpreters, struct process *child,
                          const struct process *parent)
{
    if (interpreters && parent->runtime && !child->runtime)
        adopt(interpreters, child, parent->runtime->engine, parent->runtime->bias);
}

void interpreters_forget(struct interpreters *interpreters, struct process *process)
{
    if (!process->runtime)
        return;
    bpf_map_delete_elem(interpreters->plans_fd, &process->pid);
    runtime_destroy(TAKE(process->runtime));
}

void interpreters_check(struct interpreters *interpreters, struct process *process,
                        struct interpreted_stack *stack)
{
    if (process->runtime) {
        struct walk_plan used = process->runtime->plan;
        if (!runtime_is_usable(process->runtime))
            interpreters_forget(interpreters, process);
        else if (!memcmp(&used, &process->runtime->plan, sizeof used))
            return;
        else
            send_plan(interpreters, process);
    }
    *stack = (struct interpreted_stack){0};
}
