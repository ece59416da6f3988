#include "runtime/poll/thread.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"

static const int64_t LEAST_PATIENCE_NS = 100 * NS_PER_MS, MOST_PATIENCE_NS = 10 * NS_PER_SEC;
static const int64_t LONGEST_LISTING_GAP_NS = NS_PER_SEC;

struct polled_thread *polled_thread_create(const struct round *round, pid_t pid, pid_t tid,
                                           bool from_birth)
{
    struct polled_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    task_init(&thread->task, pid, tid);
    if (!from_birth && !task_read_clock(&thread->task)) {
        task_close(&thread->task);
        free(thread);
        return NULL;
    }
    task_close(&thread->task);
    thread->is_fresh = true;
    thread->ran_at_ns = round->now_ns;
    thread->patience_ns = from_birth ? LEAST_PATIENCE_NS : 0;
    thread->wall_tick = round->previous_tick;
    return thread;
}

// It reads nothing, as whoever collects calls it too, and may not have the poller's descriptors.
static void name_holder(const struct polled_thread *thread, const struct round *round,
                        struct account_holder *holder)
{
    holder->tid = thread->task.tid;
    holder->tags.len = 0;
    if (round->options.with_threads)
        holder->thread_name = *thread->name ? thread->name : thread->task.name;
}

static void read_labels(struct polled_thread *thread, const struct round *round,
                        struct account_holder *holder)
{
    if (round->options.with_threads && thread->address) {
        const char *name = runtime_thread_name(holder->runtime, thread->address, round->now_ns);
        if (strcmp(name, thread->name) != 0) // which is far cheaper, with cold caches
            snprintf(thread->name, sizeof thread->name, "%s", name);
    }
    name_holder(thread, round, holder);
    buf_append(&holder->tags, thread->tags.data, thread->tags.len);
}

static void settle_run(struct polled_thread *thread, struct round *round)
{
    for (; thread->run_len; thread->run_len--) {
        int64_t part_ns = thread->owed_ns / (int64_t)thread->run_len;
        ledger_add(&round->cpu, thread->run[thread->run_len - 1], 1, part_ns);
        thread->owed_ns -= part_ns;
    }
}

static void settle_cpu(struct polled_thread *thread, struct round *round,
                       struct account_holder *holder)
{
    settle_run(thread, round);
    // Without a sample there is no telling whether it held the lock.
    if (thread->owed_ns && !round->options.only_lock_holder) {
        name_holder(thread, round, holder);
        ledger_add(&round->cpu, ledger_named_account(&round->cpu, holder, FRAME_UNSAMPLED), 0,
                   thread->owed_ns);
    }
    thread->owed_ns = 0;
}

static void settle_wall(struct polled_thread *thread, struct round *round, int64_t tick)
{
    int64_t ticks = tick - thread->wall_tick;
    if (ticks <= 0)
        return;
    ledger_add(&round->wall, thread->wall, ticks, ticks * round->period_ns);
    thread->wall_tick = tick;
}

void polled_thread_settle(struct polled_thread *thread, struct round *round,
                          struct account_holder *holder, enum pyro_kind kind)
{
    if (kind == PYRO_CPU) {
        settle_cpu(thread, round, holder);
    } else if (!thread->needs_wall) {
        settle_wall(thread, round, round->tick);
        thread->wall = NO_ACCOUNT;
        thread->needs_wall = true;
    }
}

static void cover(struct polled_thread *thread, struct round *round, bool is_covered)
{
    if (round->options.shared_kinds && is_covered != thread->is_covered) {
        spans_set(&round->spans, thread->task.pid, thread->task.tid, is_covered, round->now_ns);
        thread->is_covered = is_covered;
    }
}

static bool is_counted(const struct polled_thread *thread, const struct round *round,
                       enum pyro_kind kind)
{
    return round_owns(round, kind) || (thread->is_covered && (round->options.kinds & kind));
}

static void owe(struct polled_thread *thread, struct round *round, int64_t ns)
{
    if (ns > 0 && is_counted(thread, round, PYRO_CPU)) {
        thread->owed_ns += ns;
        round->cpu_ns += ns;
    }
}

int64_t polled_thread_destroy(struct polled_thread *thread, struct round *round,
                              struct account_holder *holder, int64_t extra_ns)
{
    extra_ns = thread->run_len ? extra_ns : 0;
    owe(thread, round, extra_ns);
    settle_cpu(thread, round, holder);
    settle_wall(thread, round, round->previous_tick);
    cover(thread, round, false);
    task_close(&thread->task);
    runtime_stack_deinit(&thread->stack);
    buf_deinit(&thread->tags);
    free(thread);
    return extra_ns;
}

bool polled_thread_is_lively(const struct polled_thread *thread)
{
    return !thread->has_ended && (thread->task.clock_fd >= 0 || thread->task.is_self);
}

// A thread that wakes at long intervals is watched across them, or each start would be missed.
static void note_run(struct polled_thread *thread, const struct round *round)
{
    int64_t gap_ns = round->now_ns - thread->ran_at_ns;
    if (gap_ns >= thread->patience_ns)
        thread->patience_ns =
            gap_ns > MOST_PATIENCE_NS / 2 ? LEAST_PATIENCE_NS : MAX(LEAST_PATIENCE_NS, 2 * gap_ns);
    thread->ran_at_ns = round->now_ns;
}

static void rest(struct polled_thread *thread, const struct round *round)
{
    if (thread->task.state == TASK_ASLEEP &&
        round->now_ns - thread->ran_at_ns >= thread->patience_ns)
        task_close(&thread->task);
}

static bool end(struct polled_thread *thread, struct round *round)
{
    settle_wall(thread, round, round->previous_tick);
    thread->wall = NO_ACCOUNT;
    thread->has_ended = true;
    return false;
}

// The profiler's own threads are not shown. One may be found before it has said what it is, and
// lasts a moment after it has taken that back.
static bool may_be_ours(struct polled_thread *thread, const struct round *round)
{
    bool is_unsure = thread->is_fresh && thread_may_be_starting() &&
                     round->now_ns - thread->ran_at_ns < LEAST_PATIENCE_NS;
    thread->is_ours = thread->is_ours || thread_is_ours(thread->task.tid);
    return thread->is_ours || is_unsure;
}

bool polled_thread_look(struct polled_thread *thread, struct round *round)
{
    struct task *task = &thread->task;
    const struct task former = *task;
    thread->seen_at_ns = round->now_ns;
    if (!task_read_clock(task) || task->cpu_ns < former.cpu_ns) {
        task->cpu_ns = former.cpu_ns;
        return end(thread, round);
    }
    if (round->options.is_guest && !thread->address && may_be_ours(thread, round)) {
        thread->wall = NO_ACCOUNT;
        if (thread->is_ours && task->cpu_ns == former.cpu_ns)
            task_close(task);
        return false;
    }
    owe(thread, round, task->cpu_ns - former.cpu_ns);
    bool has_run = thread->has_run =
        task->cpu_ns != former.cpu_ns || task->turns != former.turns || former.state == TASK_ON_CPU;
    if (has_run)
        note_run(thread, round);
    if ((has_run || thread->is_fresh) && !task_read_state(task, &former))
        return end(thread, round);
    rest(thread, round);
    if (!has_run)
        return thread->is_fresh || thread->needs_wall;
    // Where it sleeps matters to CPU samples only once it has had to queue.
    return task->state != TASK_ASLEEP || (round->options.kinds & PYRO_WALL) || thread->is_fresh ||
           task->preemptions != former.preemptions;
}

// The thread runs on, perhaps as another task, so a tag counts only if it was there both before and
// after the stack was read. Each is a name and a value that end with NULs, the outermost first.
static void keep_steady_tags(struct polled_thread *thread, const struct round *round)
{
    struct buf *tags = &thread->tags;
    size_t before = tags->len, kept = 0, nuls = 0;
    if (before && round->options.read_tags)
        round->options.read_tags(thread->task.tid, tags);
    for (size_t at = 0;
         at < MIN(before, tags->len - before) && tags->data[at] == tags->data[before + at]; at++)
        if (!tags->data[at] && ++nuls % 2 == 0)
            kept = at + 1;
    tags->len = kept;
}

bool polled_thread_read(struct polled_thread *thread, const struct round *round,
                        struct runtime *runtime)
{
    thread->tags.len = 0;
    if (round->options.read_tags)
        round->options.read_tags(thread->task.tid, &thread->tags);
    thread->is_torn =
        thread->address && !runtime_read_stack(runtime, thread->address, &thread->stack);
    keep_steady_tags(thread, round);
    thread->has_frames = false;
    if (thread->address && !thread->is_torn)
        vec_each (frame, &thread->stack.frames)
            thread->has_frames |= !(frame->flags & RUNTIME_FRAME_IS_HIDDEN);
    if (thread->has_frames)
        thread->listing_gap_ns = 0;
    if (thread->has_frames || round->now_ns < thread->next_listing_ns)
        return true;
    // It may have just got its object, or a new one. Or it may never have any.
    thread->listing_gap_ns =
        MIN(LONGEST_LISTING_GAP_NS, thread->listing_gap_ns * 5 / 4 + NS_PER_MS / 2);
    thread->next_listing_ns = round->now_ns + thread->listing_gap_ns;
    return false;
}

static uint64_t place_of(const struct polled_thread *thread)
{
    const struct runtime_frame *leaf = thread->stack.frames.items;
    return thread->has_frames ? leaf->code * 31 + leaf->owner * 17 + leaf->position : 1;
}

static bool has_slept_here(const struct polled_thread *thread)
{
    for (size_t i = 0; i < SLEEPING_PLACES; i++)
        if (thread->sleeping_places[i] == place_of(thread))
            return true;
    return false;
}

static bool is_at_work(struct polled_thread *thread, const struct round *round)
{
    enum task_state state = thread->task.state;
    if (state == TASK_ASLEEP || state == TASK_WOKEN) {
        if (!thread->is_torn && !has_slept_here(thread))
            thread->sleeping_places[thread->next_place++ % SLEEPING_PLACES] = place_of(thread);
        return false;
    }
    return thread->ran_at_ns == round->now_ns && (state != TASK_QUEUED || !has_slept_here(thread));
}

static struct account account_in(struct ledger *ledger, const struct polled_thread *thread,
                                 const struct round *round, const struct account_holder *holder)
{
    if (thread->is_torn)
        return ledger_named_account(ledger, holder, FRAME_LOST);
    if (round->options.only_lock_holder && holder->runtime->plan.language == LANGUAGE_PYTHON &&
        !(thread->address && thread->stack.holds_lock))
        return NO_ACCOUNT;
    return thread->has_frames ? ledger_account(ledger, holder, &thread->stack)
                              : ledger_named_account(ledger, holder, FRAME_NATIVE);
}

void polled_thread_count(struct polled_thread *thread, struct round *round,
                         struct account_holder *holder)
{
    if (!thread->is_torn)
        cover(thread, round, thread->has_frames);
    bool is_for_cpu = is_at_work(thread, round) && is_counted(thread, round, PYRO_CPU);
    bool is_for_wall = is_counted(thread, round, PYRO_WALL);
    if (is_for_cpu || is_for_wall) {
        read_labels(thread, round, holder);
        round->sample_count++;
    }
    if (is_for_cpu) {
        // The run that ends here leaves a sample's worth to the next, which may have no other.
        if (thread->run_len == RUN_LENGTH) {
            int64_t kept_ns = thread->owed_ns / (2 * RUN_LENGTH);
            thread->owed_ns -= kept_ns;
            settle_run(thread, round);
            thread->owed_ns = kept_ns;
        }
        thread->run[thread->run_len++] = account_in(&round->cpu, thread, round, holder);
    }
    if (round->options.kinds & PYRO_WALL) {
        if (!thread->needs_wall)
            settle_wall(thread, round, round->previous_tick);
        thread->wall = is_for_wall ? account_in(&round->wall, thread, round, holder) : NO_ACCOUNT;
        settle_wall(thread, round, round->tick);
    }
    thread->is_fresh = thread->needs_wall = false;
}
