#include "runtime/threads.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/procfs.h"
#include "runtime/state.h"

enum {
    LIST_ATTEMPTS = 4
};

// A program may rename a thread at any time. One that has just started should not wait as long, but
// many never get a name. Reading names costs more, the more threads there are.
static const int64_t NAME_LIFE_NS = NS_PER_SEC, NAME_LIFE_PER_THREAD_NS = 20 * NS_PER_MS;
static const int64_t LEAST_NAME_LIFE_NS = 20 * NS_PER_MS;

// Where glibc and musl keep the thread's id, in what a pthread_t points to.
#ifdef __x86_64__
static const unsigned tid_offsets[] = {720, 48};
#else
static const unsigned tid_offsets[] = {208, 32};
#endif

static bool list_inner(struct runtime *runtime, bool with_names, runtime_threads *out)
{
    for (int attempt = 0; attempt < LIST_ATTEMPTS; attempt++) {
        out->len = 0;
        if (runtime->engine->language->list_threads(runtime, with_names, out))
            return true;
    }
    out->len = 0;
    return false;
}

// The last of the ids on the line is that of the innermost namespace.
static pid_t read_inner_tid(pid_t pid, pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/status", pid, tid);
    AUTO(buf_deinit) struct buf text = {0};
    pyro_error_destroy(file_read(path, 1 << 20, &text));
    const char *line = strstr(buf_str(&text), "\nNSpid:");
    const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : tid;
}

static pid_t inner_tid(const struct runtime *runtime, pid_t tid)
{
    const struct map *known = &runtime->state->inner_tids;
    const struct map_entry *entry = map_find(known, (uint64_t)tid);
    return entry ? (pid_t)entry->number : read_inner_tid(runtime->pid, tid);
}

// Fills `outer_tids` with our id of each thread, by the process's own id for it.
static bool map_tids(struct runtime *runtime, struct map *outer_tids)
{
    AUTO(vec_deinit) pid_list tids = {0};
    AUTO(error_release) struct pyro_error *error = procfs_threads(runtime->pid, &tids);
    bool ok = !error;
    struct map inner_tids = {0};
    vec_each (tid, &tids) {
        pid_t inner = inner_tid(runtime, *tid);
        struct map_entry *inward = map_put(&inner_tids, (uint64_t)*tid);
        struct map_entry *outward = map_put(outer_tids, (uint64_t)inner);
        if (!(ok = inward && outward))
            break;
        inward->number = (uint64_t)inner;
        outward->number = (uint64_t)*tid;
    }
    map_deinit(&runtime->state->inner_tids);
    runtime->state->inner_tids = inner_tids;
    return ok;
}

// The C library's id comes first, as some interpreters keep the parent's after a fork.
static pid_t outer_tid(struct runtime *runtime, const struct map *outer_tids,
                       const struct runtime_thread *thread)
{
    const struct map_entry *entry = NULL;
    for (size_t i = 0; thread->pthread && !entry && i < ARRAY_LEN(tid_offsets); i++) {
        uint32_t tid;
        if (remote_read(runtime->memory, thread->pthread + tid_offsets[i], &tid, sizeof tid))
            entry = map_find(outer_tids, tid);
    }
    if (!entry)
        entry = map_find(outer_tids, (uint64_t)thread->tid);
    return entry ? (pid_t)entry->number : 0;
}

bool runtime_list_threads(struct runtime *runtime, bool with_names, runtime_threads *out)
{
    AUTO(map_deinit) struct map outer_tids = {0};
    if (!list_inner(runtime, with_names, out) || !map_tids(runtime, &outer_tids))
        return false;
    vec_each (thread, out) {
        // An interpreter that knows nothing of threads runs on the first.
        bool is_only = out->len == 1 && !thread->tid && !thread->pthread;
        thread->tid = is_only ? runtime->pid : outer_tid(runtime, &outer_tids, thread);
    }
    return true;
}

// Gives NULL for a thread that was not there when the names were read.
static const char *known_name(const struct runtime_state *state, uint64_t address)
{
    vec_each (thread, &state->named_threads)
        if (thread->address == address)
            return thread->name;
    return NULL;
}

static void read_names(struct runtime *runtime)
{
    runtime_threads threads = {0};
    // A process that has gone keeps the names that it had.
    if (list_inner(runtime, true, &threads) && threads.len) {
        vec_deinit(&runtime->state->named_threads);
        runtime->state->named_threads = threads;
    } else {
        vec_deinit(&threads);
    }
}

const char *runtime_thread_name(struct runtime *runtime, uint64_t thread, int64_t now_ns)
{
    struct runtime_state *state = runtime->state;
    const char *name = known_name(state, thread);
    if (!name || !state->named_at_ns)
        state->unknown_name_life_ns = LEAST_NAME_LIFE_NS;
    int64_t longest_ns = NAME_LIFE_NS + (int64_t)state->named_threads.len * NAME_LIFE_PER_THREAD_NS;
    int64_t life_ns = name && *name ? longest_ns : state->unknown_name_life_ns;
    if (!state->named_at_ns || now_ns - state->named_at_ns >= life_ns) {
        state->named_at_ns = now_ns;
        state->unknown_name_life_ns = MIN(longest_ns, state->unknown_name_life_ns * 3 / 2);
        read_names(runtime);
        name = known_name(state, thread);
    }
    return name ?: "";
}

void runtime_expire_thread_names(struct runtime *runtime)
{
    runtime->state->named_at_ns = 0;
}
