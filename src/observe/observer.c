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
#include "observe/sample_counter.h"
#include "observe/tally_report.h"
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
    struct observer_options options;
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

    pthread_mutex_t lock; // guards the rest
    bool has_stopped;
    struct sampler *sampler;
    struct sample_counter counter;
    struct identifier identifier;
    struct cpu_events cpu_events;
    struct relief relief;
    int64_t closed_ns; // CPU time that was counted by events that have been closed
    int64_t swept_ns, tended_ns;
};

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
    tracker_doubt_all(&observer->counter.tracker);
}

// What is done once a second.
static void tend(struct observer *observer, int64_t now_ns)
{
    struct tracker *tracker = &observer->counter.tracker;
    if (now_ns - observer->swept_ns > SWEEP_EVERY_SEC * NS_PER_SEC) {
        tracker_sweep(tracker, now_ns);
        observer->swept_ns = now_ns;
    }
    if (tracker->watches_cpus) {
        tracker_forget_exited(tracker, now_ns);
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
    struct sample_counter *counter = &observer->counter;
    // Whatever led up to a sample that was taken before now is in the tracker's rings by now.
    int64_t now_ns = clock_monotonic_ns();
    observer->sampler->ops->drain(observer->sampler, now_ns, &counter->consumer);
    tracker_advance(&counter->tracker, now_ns);
    wait_ledger_survey(&counter->ledger, now_ns, is_closing);
    identify_newcomers(counter->tracker.identifier, &counter->tracker.processes);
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
            wait_on(&waits, &observer->counter.tracker.rings.fds);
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

static struct tally close_tally(struct observer *observer)
{
    pthread_mutex_lock(&observer->lock);
    int64_t counted_ns = read_clocks(observer);
    if (observer->options.poller)
        counted_ns -= poller_cpu_ns(observer->options.poller);
    int64_t now_ns = drain(observer, true);
    if (observer->has_stopped)
        tracker_forget_all(&observer->counter.tracker, now_ns);
    if (observer->options.target.kind != SCOPE_MACHINE) // whose clocks count idle time too
        sample_counter_settle(&observer->counter, counted_ns, observer->has_stopped);
    if (observer->counter.has_overflowed)
        relief_report(&observer->relief, SHORT_OF_TALLY);
    struct tally closed = sample_counter_take(&observer->counter);
    pthread_mutex_unlock(&observer->lock);
    return closed;
}

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    struct outlet *outlet = context;
    struct observer *observer = outlet->observer;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(kind_create_profile(outlet->kind, observer->counter.period_ns, &profile));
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
    observer->relief = (struct relief){plan, &observer->counter.tracker, observer->options.log};
    observer->tables.limit = plan->tables;
    observer->counter.tracker.binaries.tables = plan->tables ? &observer->tables : NULL;
    observer->counter.tracker.binaries.max_open = plan->open_files;
}

static struct pyro_error *attach(struct observer *observer)
{
    const struct target *target = &observer->options.target;
    struct tracker *tracker = &observer->counter.tracker;
    if ((observer->identifier.labeller = observer->options.labeller))
        tracker->identifier = &observer->identifier;
    if (target->kind == SCOPE_THREAD)
        return attach_target(target, observer->counter.period_ns, tracker, observer->sampler);
    if (target->kind == SCOPE_CGROUP)
        placement_of_path(target->cgroup, strlen(target->cgroup), &observer->identifier.usual);
    tracker->watches_cpus = true;
    observer->cpu_events =
        (struct cpu_events){target, observer->counter.period_ns, tracker, observer->sampler};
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
    observer->stop_fd = -1;
    pthread_mutex_init(&observer->lock, NULL);
    pthread_mutex_init(&observer->naming, NULL);
    TRY(sample_counter_init(&observer->counter, &observer->options));

    struct symbolizer_options naming = {options->log, options->cached_modules,
                                        .child_bytes = options->memory.child,
                                        .cached_bytes = options->memory.names};
    TRY(symbolizer_create(&naming, &observer->symbolizer));
    TRY(choose_sampler(observer, options));
    sample_counter_use_sampler(&observer->counter, observer->sampler);
    apply_memory_plan(observer);
    TRY(attach(observer));
    TRY(wait_ledger_start(&observer->counter.ledger, observer->sampler, &options->target));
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
    sample_counter_deinit(&observer->counter);
    sampler_destroy(observer->sampler);
    tally_deinit(&observer->closed);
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
    return atomic_load_explicit(&observer->counter.sample_count, memory_order_relaxed);
}
