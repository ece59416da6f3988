#include "runtime/poll/interpreter.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "runtime/poll/proc_file.h"
#include "runtime/poll/thread.h"
#include "runtime/threads.h"

// A thread can change its object unnoticed. Listing costs more, the more threads there are.
static const int64_t LISTING_GAP_NS = 500 * NS_PER_MS, LISTING_GAP_PER_THREAD_NS = 50 * NS_PER_MS;

struct polled_interpreter {
    struct account_holder holder;
    char name[PROCESS_NAME_SIZE];
    struct map threads; // of struct polled_thread, by tid
    VEC(struct polled_thread *) lively;
    bool has_begun, from_birth, must_see_all, is_calm;

    int tasks_fd;
    uint64_t task_links; // its number of threads, give or take a constant
    int64_t listed_at_ns;

    int64_t explained_ns; // of the process's clock
    int64_t stray_ns;     // that no thread's clock showed, as the thread had gone
};

struct pyro_error *polled_interpreter_create(struct runtime *runtime, bool from_birth,
                                             struct polled_interpreter **out)
{
    static _Atomic uint64_t serial;
    struct polled_interpreter *interpreter = calloc(1, sizeof *interpreter);
    if (!interpreter) {
        runtime_destroy(runtime);
        return error_no_memory();
    }
    interpreter->holder = (struct account_holder){runtime, ++serial};
    interpreter->from_birth = from_birth;
    interpreter->tasks_fd = proc_file_open("/proc/%d/task", runtime->pid);
    *out = interpreter;
    return NULL;
}

static void settle_stray(struct polled_interpreter *interpreter, struct round *round)
{
    if (interpreter->stray_ns > 0 && round_owns(round, PYRO_CPU) &&
        !round->options.only_lock_holder) {
        struct account_holder holder = {.process_name = interpreter->holder.process_name};
        ledger_add(&round->cpu, ledger_named_account(&round->cpu, &holder, FRAME_UNSAMPLED), 0,
                   interpreter->stray_ns);
        round->cpu_ns += interpreter->stray_ns;
    }
    interpreter->stray_ns = 0;
}

// A thread's last samples stand for the time between our last look and its end.
static void end_thread(struct polled_interpreter *interpreter, struct round *round,
                       struct polled_thread *thread)
{
    int64_t most_ns = round_owns(round, PYRO_CPU) ? 2 * round->period_ns + 4 * NS_PER_MS : 0;
    interpreter->stray_ns -= polled_thread_destroy(thread, round, &interpreter->holder,
                                                   MIN(interpreter->stray_ns, most_ns));
}

void polled_interpreter_destroy(struct polled_interpreter *interpreter, struct round *round)
{
    if (!interpreter)
        return;
    map_each (entry, &interpreter->threads)
        if (entry->pointer)
            end_thread(interpreter, round, entry->pointer);
    settle_stray(interpreter, round);
    map_deinit(&interpreter->threads);
    vec_deinit(&interpreter->lively);
    close_fd(&interpreter->tasks_fd);
    buf_deinit(&interpreter->holder.tags);
    runtime_destroy(interpreter->holder.runtime);
    free(interpreter);
}

void polled_interpreter_settle(struct polled_interpreter *interpreter, struct round *round,
                               enum pyro_kind kind)
{
    map_each (entry, &interpreter->threads)
        if (entry->pointer)
            polled_thread_settle(entry->pointer, round, &interpreter->holder, kind);
    if (kind == PYRO_CPU)
        settle_stray(interpreter, round);
    else
        interpreter->must_see_all = true;
}

static void list_objects(struct polled_interpreter *interpreter, const struct round *round)
{
    if (interpreter->listed_at_ns == round->now_ns)
        return;
    interpreter->listed_at_ns = round->now_ns;
    struct runtime *runtime = interpreter->holder.runtime;
    if (round->options.with_process_name) {
        procfs_name(runtime->pid, interpreter->name);
        interpreter->holder.process_name = interpreter->name;
    }
    AUTO(vec_deinit) runtime_threads listed = {0};
    if (!runtime_list_threads(runtime, false, &listed))
        return;
    map_each (entry, &interpreter->threads)
        if (entry->pointer)
            ((struct polled_thread *)entry->pointer)->address = 0;
    vec_each (object, &listed) {
        struct polled_thread *thread = map_pointer(&interpreter->threads, (uint64_t)object->tid);
        if (!thread || thread->address)
            continue;
        thread->address = object->address;
        if (!thread->was_listed)
            runtime_expire_thread_names(runtime);
        thread->was_listed = true;
    }
}

static void find_new_threads(struct polled_interpreter *interpreter, const struct round *round)
{
    pid_t pid = interpreter->holder.runtime->pid;
    AUTO(vec_deinit) pid_list tids = {0};
    pyro_error_destroy(procfs_threads(pid, &tids));
    vec_each (tid, &tids) {
        struct map_entry *entry = map_put(&interpreter->threads, (uint64_t)*tid);
        if (!entry || entry->pointer)
            continue;
        struct polled_thread *thread = polled_thread_create(
            round, pid, *tid, interpreter->has_begun || interpreter->from_birth);
        if (!thread) {
            map_remove(&interpreter->threads, (uint64_t)*tid);
            continue;
        }
        entry->pointer = thread;
        interpreter->explained_ns += thread->task.cpu_ns;
        (void)vec_push(&interpreter->lively, thread);
    }
}

static bool has_other_thread_count(struct polled_interpreter *interpreter)
{
    struct stat status;
    if (fstat(interpreter->tasks_fd, &status) || status.st_nlink == interpreter->task_links)
        return false;
    interpreter->task_links = status.st_nlink;
    return true;
}

static void sample_thread(struct polled_interpreter *interpreter, struct round *round,
                          struct polled_thread *thread)
{
    int64_t former_ns = thread->task.cpu_ns;
    bool is_wanted = polled_thread_look(thread, round);
    interpreter->explained_ns += thread->task.cpu_ns - former_ns;
    interpreter->is_calm &= thread->task.is_calm || !thread->has_run;
    if (!is_wanted)
        return;
    struct runtime *runtime = interpreter->holder.runtime;
    int64_t gap_ns = LISTING_GAP_NS + (int64_t)interpreter->threads.len * LISTING_GAP_PER_THREAD_NS;
    if (round->now_ns - interpreter->listed_at_ns > gap_ns)
        list_objects(interpreter, round);
    uint64_t address = thread->address;
    if (!polled_thread_read(thread, round, runtime)) {
        list_objects(interpreter, round);
        if (thread->address != address)
            polled_thread_read(thread, round, runtime);
    }
    interpreter->is_calm &= thread->has_frames;
    polled_thread_count(thread, round, &interpreter->holder);
}

static void sample_lively(struct polled_interpreter *interpreter, struct round *round, size_t from)
{
    for (size_t i = from; i < interpreter->lively.len; i++)
        sample_thread(interpreter, round, interpreter->lively.items[i]);
}

static void sample_the_rest(struct polled_interpreter *interpreter, struct round *round)
{
    size_t seen = interpreter->lively.len;
    find_new_threads(interpreter, round);
    sample_lively(interpreter, round, seen);
    seen = interpreter->lively.len;
    map_each (entry, &interpreter->threads) {
        struct polled_thread *thread = entry->pointer;
        if (thread->seen_at_ns != round->now_ns)
            (void)vec_push(&interpreter->lively, thread);
    }
    sample_lively(interpreter, round, seen);
}

static void sort_out(struct polled_interpreter *interpreter, struct round *round)
{
    size_t kept = 0;
    vec_each (slot, &interpreter->lively) {
        struct polled_thread *thread = *slot;
        // The first thread stays listed until the last has ended.
        if (thread->has_ended && thread->task.tid != thread->task.pid) {
            map_remove(&interpreter->threads, (uint64_t)thread->task.tid);
            end_thread(interpreter, round, thread);
        } else if (polled_thread_is_lively(thread)) {
            interpreter->lively.items[kept++] = thread;
        }
    }
    interpreter->lively.len = kept;
}

bool polled_interpreter_sample(struct polled_interpreter *interpreter, struct round *round,
                               int64_t cpu_ns)
{
    // A new thread that works shows in the process's clock, so while all is calm only a wall
    // profile has to look for one.
    bool may_miss_thread = !interpreter->is_calm || (round->options.kinds & PYRO_WALL);
    interpreter->is_calm = true;
    if ((may_miss_thread && has_other_thread_count(interpreter)) || !interpreter->has_begun)
        find_new_threads(interpreter, round);
    if (!interpreter->has_begun && !interpreter->from_birth)
        interpreter->explained_ns = MAX(interpreter->explained_ns, cpu_ns);
    interpreter->has_begun = true;
    // Threads' clocks are read after the process's, so they explain all of it or more.
    sample_lively(interpreter, round, 0);
    if (cpu_ns > interpreter->explained_ns || interpreter->must_see_all) {
        interpreter->is_calm = false;
        sample_the_rest(interpreter, round);
        interpreter->stray_ns += MAX(0, cpu_ns - interpreter->explained_ns);
        interpreter->explained_ns = MAX(interpreter->explained_ns, cpu_ns);
        interpreter->must_see_all = false;
    }
    sort_out(interpreter, round);
    return interpreter->is_calm;
}

void polled_interpreter_end_at(struct polled_interpreter *interpreter, int64_t cpu_ns)
{
    if (interpreter->has_begun)
        interpreter->stray_ns += MAX(0, cpu_ns - interpreter->explained_ns);
}
