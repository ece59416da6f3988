#include "observe/observer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "observe/cpu_events.h"
#include "observe/relief.h"
#include "observe/stack_walk.h"
#include "observe/tally_report.h"
#include "observe/wait_ledger.h"
#include "workload/late_labels.h"

enum {
    IDLE_DRAIN_MS = 500,
    // After a fork or mmap record, the next ones wait this long, so that a busy build does not wake
    // us for each. It is short because a file must be opened while its process lives.
    TRACKER_PAUSE_MS = 2,
    SWEEP_EVERY_SEC = 10,
};

/** The context of a backend. */
struct outlet {
    struct observer *observer;
    const struct kind *kind;
    struct late_labels late;
};

struct observer {
    struct sample_consumer consumer;
    struct observer_options options;
    int64_t period_ns;
    struct outlet outlets[KIND_COUNT];
    char description[320];

    // Used by whoever collects. The first kind to be collected ends the period for all.
    struct symbolizer *symbolizer;
    struct tally closed;
    uint32_t uncollected_kinds;
    pthread_mutex_t naming; // held while the modules' tables are read for names
    struct table_budget tables;

    pthread_t thread;
    bool has_thread;
    atomic_bool must_end;
    int stop_fd;
    atomic_uint_fast64_t sample_count;

    pthread_mutex_t lock; // guards the rest
    bool has_stopped;
    struct sampler *sampler;
    struct interpreters interpreters;
    struct identifier identifier;
    struct tracker tracker;
    struct cpu_events cpu_events;
    struct relief relief;
    struct tally tally;
    bool has_overflowed; // the tally, under a memory plan
    struct stack_walker walker;
    struct wait_ledger ledger;
    int64_t accounted_ns; // CPU time that has gone into tallies
    int64_t closed_ns;    // that was counted by events that have been closed
    int64_t swept_ns, tended_ns;
};

static void count_samples(struct observer *observer, struct tally_row *row, int64_t samples)
{
    row->samples += samples;
    row->cpu_ns += samples * observer->period_ns;
    observer->accounted_ns += samples * observer->period_ns;
}

static void on_lost(struct sample_consumer *consumer, uint64_t samples)
{
    struct observer *observer = CONTAINER_OF(consumer, struct observer, consumer);
    count_samples(observer, &observer->tally.lost, (int64_t)samples);
}

// Returns whether a sample is not wanted, or is the poller's to account for.
static bool is_left_out(struct observer *observer, const struct raw_sample *sample)
{
    const struct observer_options *options = &observer->options;
    if (options->poller)
        return poller_covers(options->poller, sample->pid, sample->tid, sample->time_ns);
    if (!options->only_lock_holder || !sample->interpreted.thread || sample->interpreted.holds_lock)
        return false;
    observer->accounted_ns += sample->wait_ns ? 0 : observer->period_ns;
    return true;
}

// Returns NULL when out of memory.
static struct thread *find_thread(struct observer *observer, const struct raw_sample *sample,
                                  enum verdict *verdict)
{
    struct tracker *tracker = &observer->tracker;
    // All that is outside our PID namespace passes for one process.
    pid_t pid = MAX(sample->pid, 0), tid = pid ? sample->tid : 0;
    for (int attempt = 0; attempt < 2; attempt++) {
        struct thread *thread = tracker_thread(tracker, pid, tid, sample->time_ns);
        if (!thread)
            break;
        thread->process->active_ns = sample->time_ns;
        if (tracker->identifier)
            *verdict = identify_sampled(tracker->identifier, thread->process, tid, sample->time_ns);
        if (*verdict != VERDICT_OUTDATED)
            return thread;
        tracker_forget_process(tracker, thread->process, sample->time_ns);
    }
    return NULL;
}

// Without room for its stack, a sample still counts for its process, as long as that has room.
static uint32_t find_row(struct observer *observer, struct thread *thread,
                         struct raw_sample *sample)
{
    size_t limit = observer->options.memory.tally, bytes = tally_bytes(&observer->tally);
    if (!limit || bytes < limit / 4 * 3)
        return stack_walk(&observer->walker, thread, sample);
    observer->has_overflowed = true;
    return bytes < limit ? stack_of_note(&observer->tally, thread->process, FRAME_LOST)
                         : TALLY_FULL;
}

static void on_sample(struct sample_consumer *consumer, struct raw_sample *sample)
{
    struct observer *observer = CONTAINER_OF(consumer, struct observer, consumer);
    if (wait_ledger_wake(&observer->ledger, sample))
        return;
    tracker_advance(&observer->tracker, sample->time_ns);
    enum verdict verdict = VERDICT_KEPT;
    struct thread *thread = find_thread(observer, sample, &verdict);
    if (verdict == VERDICT_DROPPED) {
        observer->accounted_ns += sample->wait_ns ? 0 : observer->period_ns;
        return;
    }
    if (thread)
        interpreters_check(&observer->interpreters, thread->process, &sample->interpreted);
    if (is_left_out(observer, sample))
        return;
    uint32_t row = thread ? find_row(observer, thread, sample) : TALLY_FULL;
    if (row != TALLY_FULL)
        atomic_fetch_add_explicit(&observer->sample_count, 1, memory_order_relaxed);
    if (sample->wait_ns)
        return wait_ledger_add(&observer->ledger, row, sample);
    if (row == TALLY_FULL)
        return on_lost(consumer, 1);
    count_samples(observer, &observer->tally.rows.items[row], 1);
    thread->tally = observer->walker.tally_serial;
    thread->last_stack = row;
    thread->last_seen_ns = sample->time_ns;
}

// A thread takes its unfinished period with it, which for one that lives 20 ms is much of its time.
// Its last stack is the best evidence of what it did then, so that stack may claim the time.
static void on_thread_exit(struct tracker *tracker, const struct thread *thread, int64_t time_ns)
{
    struct observer *observer = CONTAINER_OF(tracker, struct observer, tracker);
    struct poller *poller = observer->options.poller;
    if (poller && poller_covers(poller, thread->process->pid, thread->tid, time_ns))
        return;
    // A CPU's period runs on into the next thread's time, so there nothing is taken.
    if (tracker->watches_cpus ||
        (tracker->identifier && identify_sampled(tracker->identifier, thread->process, thread->tid,
                                                 time_ns) != VERDICT_KEPT))
        return;
    uint32_t row = thread->tally == observer->walker.tally_serial
                       ? thread->last_stack
                       : stack_of_note(&observer->tally, thread->process, FRAME_UNSAMPLED);
    int64_t unseen_ns = MAX(0, time_ns - thread->last_seen_ns);
    if (row != TALLY_FULL)
        observer->tally.rows.items[row].claim_ns += MIN(unseen_ns, observer->period_ns);
}

// Returns the CPU time of every thread followed so far, as the kernel counted it.
static int64_t read_clocks(const struct observer *observer)
{
    int64_t total_ns = observer->closed_ns;
    vec_each (fd, &observer->sampler->clocks) {
        int64_t ns;
        if (read(*fd, &ns, sizeof ns) == sizeof ns)
            total_ns += ns;
    }
    return total_ns;
}

static void renew_events(struct observer *observer)
{
    observer->closed_ns = read_clocks(observer);
    cpu_events_close(&observer->cpu_events);
    if (!log_failure(observer->options.log, LOG_LEVEL_WARN,
                     error_wrap(cpu_events_open(&observer->cpu_events), "renewing the events")))
        log_debug(observer->options.log, "the CPUs or the cgroup changed, and are followed anew");
    tracker_doubt_all(&observer->tracker);
}

// What is done once a second.
static void tend(struct observer *observer, int64_t now_ns)
{
    if (now_ns - observer->swept_ns > SWEEP_EVERY_SEC * NS_PER_SEC) {
        tracker_sweep(&observer->tracker, now_ns);
        observer->swept_ns = now_ns;
    }
    if (observer->tracker.watches_cpus) {
        tracker_forget_exited(&observer->tracker, now_ns);
        if (!observer->has_stopped && cpu_events_are_stale(&observer->cpu_events))
            renew_events(observer);
    }
    if (!observer->options.memory.heap)
        return;
    if (!pthread_mutex_trylock(&observer->naming)) {
        relief_free_tables(&observer->relief);
        pthread_mutex_unlock(&observer->naming);
    }
    relief_free_processes(&observer->relief, now_ns);
}

// Returns the time up to which it has drained.
static int64_t drain(struct observer *observer, bool is_closing)
{
    // Whatever led up to a sample that was taken before now is in the tracker's rings by now.
    int64_t now_ns = clock_monotonic_ns();
    observer->sampler->ops->drain(observer->sampler, now_ns, &observer->consumer);
    tracker_advance(&observer->tracker, now_ns);
    wait_ledger_survey(&observer->ledger, now_ns, is_closing);
    identify_newcomers(observer->tracker.identifier, &observer->tracker.processes);
    return now_ns;
}

typedef VEC(struct pollfd) wait_list;

static void wait_on(wait_list *waits, const fd_list *fds)
{
    vec_each (fd, fds) // one that does not fit is drained all the same, only later
        (void)vec_push(waits, (struct pollfd){.fd = *fd, .events = POLLIN});
}

// Only this thread adds rings, so it reads their lists without the lock.
static void *drain_until_stopped(void *argument)
{
    struct observer *observer = argument;
    AUTO(vec_deinit) wait_list waits = {0};
    for (bool pausing = false; !observer->must_end;) {
        waits.len = 0;
        wait_on(&waits, &(fd_list){&observer->stop_fd, 1});
        wait_on(&waits, observer->sampler->wake_fds);
        size_t before_tracker = waits.len;
        if (!pausing)
            wait_on(&waits, &observer->tracker.rings.fds);
        poll(waits.items, waits.len, pausing ? TRACKER_PAUSE_MS : IDLE_DRAIN_MS);
        pausing = false;
        for (size_t i = before_tracker; i < waits.len; i++)
            pausing |= waits.items[i].revents != 0;
        pthread_mutex_lock(&observer->lock);
        int64_t now_ns = drain(observer, false);
        if (now_ns - observer->tended_ns >= NS_PER_SEC) {
            tend(observer, now_ns);
            observer->tended_ns = now_ns;
        }
        pausing |= observer->identifier.unasked.len != 0;
        pthread_mutex_unlock(&observer->lock);
    }
    return NULL;
}

// Places the CPU time that the clocks have counted and no sample covers.
static void settle(struct observer *observer, int64_t counted_ns)
{
    // Whatever runs is part of the way to its next sample, which will cover that time.
    const struct tracker *tracker = &observer->tracker;
    size_t under_way = tracker->watches_cpus ? tracker->events.len : tracker->threads.len;
    int64_t missing_ns = counted_ns - observer->accounted_ns;
    int64_t pending_ns = observer->has_stopped ? 0 : (int64_t)under_way * observer->period_ns;
    observer->accounted_ns += tally_settle(&observer->tally, missing_ns, missing_ns - pending_ns);
}

static struct tally close_tally(struct observer *observer)
{
    pthread_mutex_lock(&observer->lock);
    int64_t counted_ns = read_clocks(observer);
    if (observer->options.poller)
        counted_ns -= poller_cpu_ns(observer->options.poller);
    int64_t now_ns = drain(observer, true);
    if (observer->has_stopped)
        tracker_forget_all(&observer->tracker, now_ns);
    if (observer->options.target.kind != SCOPE_MACHINE) // whose clocks count idle time too
        settle(observer, counted_ns);
    if (observer->has_overflowed)
        relief_report(&observer->relief, SHORT_OF_TALLY);
    observer->has_overflowed = false;

    struct tally closed = observer->tally;
    observer->tally = (struct tally){0};
    observer->walker.tally_serial++;
    wait_ledger_carry_over(&observer->ledger, &closed);
    pthread_mutex_unlock(&observer->lock);
    return closed;
}

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    struct outlet *outlet = context;
    struct observer *observer = outlet->observer;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(kind_create_profile(outlet->kind, observer->period_ns, &profile));
    if (!(observer->uncollected_kinds & outlet->kind->bit)) {
        tally_deinit(&observer->closed);
        observer->closed = close_tally(observer);
        observer->uncollected_kinds = observer->options.kinds;
    }
    observer->uncollected_kinds &= ~outlet->kind->bit;
    pthread_mutex_lock(&observer->naming);
    struct pyro_error *error =
        tally_report(&observer->closed, outlet->kind->bit, observer->symbolizer,
                     clock_monotonic_ns() + observer->options.naming_time_ns, profile);
    if (!observer->uncollected_kinds)
        tally_deinit(&observer->closed);
    pthread_mutex_unlock(&observer->naming);
    TRY(error);
    if (outlet->late.labeller)
        TRY(late_labels_settle(&outlet->late, observer->has_stopped, profile));
    *out = TAKE(profile);
    return NULL;
}

static void stop(void *context)
{
    struct observer *observer = ((const struct outlet *)context)->observer;
    pthread_mutex_lock(&observer->lock);
    vec_each (fd, &observer->sampler->clocks)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    observer->has_stopped = true;
    pthread_mutex_unlock(&observer->lock);
}

static struct pyro_error *choose_sampler(struct observer *observer,
                                         const struct observer_options *options)
{
    AUTO(error_release) struct pyro_error *refusal = NULL;
    if (options->mode != OBSERVER_PERF) {
        snprintf(observer->description, sizeof observer->description, "BPF mode");
        struct bpf_sampler_options wanted = {
            options->hz, options->stack_limit, options->kinds & (PYRO_CPU | PYRO_WALL),
            options->kinds & (KIND_OFF_CPU | PYRO_WALL), options->memory.ring};
        refusal = sampler_bpf_create(&wanted, &observer->sampler);
        if (!refusal || options->mode == OBSERVER_BPF)
            return TAKE(refusal);
    }
    TRY(sampler_perf_create(2 * options->memory.ring, &observer->sampler));
    snprintf(observer->description, sizeof observer->description, "perf events mode%s%s%s",
             refusal ? " (" : "", refusal ? pyro_error_message(refusal) : "", refusal ? ")" : "");
    return NULL;
}

static void apply_memory_plan(struct observer *observer)
{
    const struct memory_plan *plan = &observer->options.memory;
    observer->relief = (struct relief){plan, &observer->tracker, observer->options.log};
    observer->tables.limit = plan->tables;
    observer->tracker.binaries.tables = plan->tables ? &observer->tables : NULL;
    observer->tracker.binaries.max_open = plan->open_files;
}

static struct pyro_error *attach(struct observer *observer)
{
    const struct target *target = &observer->options.target;
    struct tracker *tracker = &observer->tracker;
    if ((observer->identifier.labeller = observer->options.labeller))
        tracker->identifier = &observer->identifier;
    if (target->kind == SCOPE_THREAD)
        return attach_target(target, observer->period_ns, tracker, observer->sampler);
    if (target->kind == SCOPE_CGROUP)
        placement_of_path(target->cgroup, strlen(target->cgroup), &observer->identifier.usual);
    tracker->watches_cpus = true;
    observer->cpu_events =
        (struct cpu_events){target, observer->period_ns, tracker, observer->sampler};
    return cpu_events_open(&observer->cpu_events);
}

static struct pyro_error *start_thread(struct observer *observer)
{
    observer->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (observer->stop_fd < 0)
        return error_errno(errno, "creating an eventfd");
    int errnum = pthread_create(&observer->thread, NULL, drain_until_stopped, observer);
    observer->has_thread = !errnum;
    return errnum ? error_errno(errnum, "starting the sampling thread") : NULL;
}

struct pyro_error *observer_create(const struct observer_options *options, struct observer **out)
{
    AUTO(observer_release) struct observer *observer = calloc(1, sizeof *observer);
    if (!observer)
        return error_no_memory();
    observer->options = *options;
    observer->consumer = (struct sample_consumer){on_sample, on_lost};
    observer->period_ns = NS_PER_SEC / options->hz;
    // These clocks tick in real time, and must not keep step with the timers of the programs.
    if (options->target.kind == SCOPE_MACHINE)
        observer->period_ns += observer->period_ns / 101;
    observer->stop_fd = -1;
    observer->tracker.on_exit = on_thread_exit;
    observer->tracker.jit =
        (struct jit_options){options->may_attach, options->target.awaits_exec, options->log};
    observer->walker.with_threads = options->with_threads;
    observer->walker.tally = &observer->tally;
    observer->walker.tally_serial = 1;
    observer->walker.interleaver.interpreters = &observer->interpreters;
    pthread_mutex_init(&observer->lock, NULL);
    pthread_mutex_init(&observer->naming, NULL);

    struct symbolizer_options naming = {options->log, options->cached_modules,
                                        .child_bytes = options->memory.child,
                                        .cached_bytes = options->memory.names};
    TRY(symbolizer_create(&naming, &observer->symbolizer));
    TRY(tracker_init(&observer->tracker, options->log));
    TRY(choose_sampler(observer, options));
    observer->interpreters = (struct interpreters){observer->sampler->plans_fd, options->log,
                                                   observer->sampler->kept_texts_fd};
    if (options->with_interpreters && observer->sampler->plans_fd >= 0)
        observer->tracker.interpreters = &observer->interpreters;
    apply_memory_plan(observer);
    TRY(attach(observer));
    observer->ledger =
        (struct wait_ledger){&observer->tally,    &observer->tracker,   &observer->consumer,
                             observer->period_ns, options->stack_limit, options->log};
    TRY(wait_ledger_start(&observer->ledger, observer->sampler, &options->target));
    TRY(start_thread(observer));
    *out = TAKE(observer);
    return NULL;
}

void observer_destroy(struct observer *observer)
{
    if (!observer)
        return;
    if (observer->has_thread) {
        observer->must_end = true;
        eventfd_write(observer->stop_fd, 1);
        pthread_join(observer->thread, NULL);
    }
    close_fd(&observer->stop_fd);
    wait_ledger_deinit(&observer->ledger);
    tracker_deinit(&observer->tracker);
    interpreters_deinit(&observer->interpreters);
    sampler_destroy(observer->sampler);
    tally_deinit(&observer->closed);
    tally_deinit(&observer->tally);
    symbolizer_destroy(observer->symbolizer);
    identifier_deinit(&observer->identifier);
    for (size_t i = 0; i < KIND_COUNT; i++)
        late_labels_deinit(&observer->outlets[i].late);
    pthread_mutex_destroy(&observer->naming);
    pthread_mutex_destroy(&observer->lock);
    free(observer);
}

struct pyro_backend observer_backend(struct observer *observer, const struct kind *kind)
{
    struct outlet *outlet = &observer->outlets[kind_index(kind)];
    *outlet = (struct outlet){observer, kind, {observer->options.labeller}};
    return *PYRO_BACKEND(.name = kind->server_name, .context = outlet, .collect = collect,
                         .stop = stop);
}

const char *observer_describe(const struct observer *observer)
{
    return observer->description;
}

uint64_t observer_sample_count(const struct observer *observer)
{
    return atomic_load_explicit(&observer->sample_count, memory_order_relaxed);
}
