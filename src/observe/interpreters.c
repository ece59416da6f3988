#include "observe/interpreters.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "observe/bpf_frames.h"
#include "runtime/language.h"
#include "runtime/threads.h"

void interpreters_deinit(struct interpreters *interpreters)
{
    vec_deinit(&interpreters->threads);
    runtime_stack_deinit(&interpreters->stack);
}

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
    interpreters->listed_runtime = NULL;
    bpf_map_delete_elem(interpreters->plans_fd, &process->pid);
    runtime_destroy(TAKE(process->runtime));
}

void interpreters_check(struct interpreters *interpreters, struct process *process,
                        struct interpreted_stack *stack)
{
    if (process->runtime) {
        struct walk_plan used;
        memcpy(&used, &process->runtime->plan, sizeof used);
        if (!runtime_is_usable(process->runtime))
            interpreters_forget(interpreters, process);
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the copy has its padding too
        else if (!memcmp(&used, &process->runtime->plan, sizeof used))
            return;
        else
            send_plan(interpreters, process);
    }
    *stack = (struct interpreted_stack){0};
}

bool interpreters_name(const struct interpreters *interpreters, struct runtime *runtime,
                       const struct runtime_frame *frame, struct arena *arena,
                       struct named_frame *out)
{
    if (runtime_name(runtime, frame, out))
        return true;
    const struct language *language = runtime->engine->language;
    struct bpf_kept_key key = {frame->code, frame->owner, frame->check, (uint32_t)runtime->pid};
    struct kept_texts *texts =
        language->name_kept ? arena_array(arena, struct kept_texts, 1) : NULL;
    return texts && !bpf_map_lookup_elem(interpreters->kept_texts_fd, &key, texts) &&
           language->name_kept(frame, texts, arena, out);
}

static uint64_t find_thread(struct interpreters *interpreters, struct runtime *runtime, pid_t tid,
                            int64_t now_ns)
{
    if (interpreters->listed_runtime != runtime || interpreters->listed_ns != now_ns) {
        interpreters->threads.len = 0;
        bool is_listed = runtime_list_threads(runtime, false, &interpreters->threads);
        interpreters->listed_runtime = is_listed ? runtime : NULL;
        interpreters->listed_ns = now_ns;
    }
    vec_each (thread, &interpreters->threads)
        if (thread->tid == tid)
            return thread->address;
    return 0;
}

struct interpreted_stack interpreters_read_blocked(struct interpreters *interpreters,
                                                   struct process *process, pid_t tid,
                                                   int64_t now_ns)
{
    struct interpreted_stack read = {0};
    interpreters_check(interpreters, process, &read);
    if (!process->runtime ||
        !(read.thread = find_thread(interpreters, process->runtime, tid, now_ns)))
        return read;
    struct runtime_stack *stack = &interpreters->stack;
    runtime_stack_deinit(stack); // what it knows of another thread's memory would only cost time
    if (!runtime_read_stack(process->runtime, read.thread, stack))
        return (struct interpreted_stack){0};
    read.frames = stack->frames.items;
    read.depth = stack->frames.len;
    read.ending = stack->is_truncated ? WALK_AGAIN : WALK_END;
    read.holds_lock = stack->holds_lock;
    return read;
}
