#include "observe/observer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "observe/stack_walk.h"
#include "observe/tally_report.h"
#include "observe/wait_ledger.h"

enum {
    IDLE_DRAIN_MS = 500,
    // After a fork or mmap record, the next ones wait this long, so that a busy build does not wake
    // us for each. It is short because a file must be opened while its process lives.
    TRACKER_PAUSE_MS = 2,
    SWEEP_EVERY_SEC = 10,
};

int64_t poller_cpu_ns(const struct poller *poller);

/** The context of a backend. */
struct outlet {
    struct observer *observer;
    const struct kind *kind;
};

struct observer {
    struct sample_consumer consumer;
    struct observer_options options;
    int64_t period_ns;
    struct outlet outlets[KIND_COUNT];
    char description[320];
    bool has_stopped;

    // Used by whoever collects. The first kind to be collected ends the period for all.
    struct symbolizer *symbolizer;
    struct tally closed;
    uint32_t uncollected_kinds;

    pthread_t thread;
    bool has_thread;
    int stop_fd;
    VEC(struct pollfd) waits; // the stop descriptor, the sampler's, then the tracker's
    atomic_uint_fast64_t sample_count;

    pthread_mutex_t lock; // guards the rest
    struct sampler *sampler;
    struct interpreters interpreters;
    struct tracker tracker;
    struct tally tally;
    struct stack_walker walker;
    struct wait_ledger ledger;
    int64_t accounted_ns; // CPU time that has gone into tallies
    int64_t swept_ns;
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

static void on_sample(struct sample_consumer *consumer, struct raw_sample *sample)
{
    struct observer *observer = CONTAINER_OF(consumer, struct observer, consumer);
    if (wait_ledger_wake(&observer->ledger, sample))
        return;
    tracker_advance(&observer->tracker, sample->time_ns);
    struct thread *thread =
        tracker_thread(&observer->tracker, sample->pid, sample->tid, sample->time_ns);
    if (thread)
        interpreters_check(&observer->interpreters, thread->process, &sample->interpreted);
    if (is_left_out(observer, sample))
        return;
    uint32_t row = thread ? stack_walk(&observer->walker, thread, sample) : TALLY_FULL;
    if (sample->wait_ns)
        return wait_ledger_add(&observer->ledger, row, sample);
    if (row == TALLY_FULL)
        return on_lost(consumer, 1);
    count_samples(observer, &observer->tally.rows.items[row], 1);
    atomic_fetch_add_explicit(&observer->sample_count, 1, memory_order_relaxed);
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
    uint32_t row = thread->tally == observer->walker.tally_serial
                       ? thread->last_stack
                       : stack_of_unsampled(&observer->tally, thread->process);
    int64_t unseen_ns = MAX(0, time_ns - thread->last_seen_ns);
    if (row != TALLY_FULL)
        observer->tally.rows.items[row].claim_ns += MIN(unseen_ns, observer->period_ns);
}

static void drain(struct observer *observer, bool is_closing)
{
    // Whatever led up to a sample that was taken before now is in the tracker's rings by now.
    int64_t now_ns = clock_monotonic_ns();
    observer->sampler->ops->drain(observer->sampler, now_ns, &observer->consumer);
    tracker_advance(&observer->tracker, now_ns);
    wait_ledger_survey(&observer->ledger, now_ns, is_closing);
    if (now_ns - observer->swept_ns > SWEEP_EVERY_SEC * NS_PER_SEC) {
        tracker_sweep(&observer->tracker, now_ns);
        observer->swept_ns = now_ns;
    }
}

static void *drain_until_stopped(void *argument)
{
    struct observer *observer = argument;
    struct pollfd *waits = observer->waits.items;
    size_t all = observer->waits.len, before_tracker = all - observer->tracker.rings.fds.len;
    bool pausing = false;
    while (!waits[0].revents) {
        size_t count = pausing ? before_tracker : all;
        poll(waits, count, pausing ? TRACKER_PAUSE_MS : IDLE_DRAIN_MS);
        pausing = false;
        for (size_t i = before_tracker; i < count; i++)
            pausing |= waits[i].revents != 0;
        pthread_mutex_lock(&observer->lock);
        drain(observer, false);
        pthread_mutex_unlock(&observer->lock);
    }
    return NULL;
}

// Returns the CPU time of every thread followed so far, as the kernel counted it.
static int64_t read_clocks(const struct sampler *sampler)
{
    int64_t total_ns = 0;
    vec_each (fd, &sampler->clocks) {
        int64_t ns;
        if (read(*fd, &ns, sizeof ns) == sizeof ns)
            total_ns += ns;
    }
    return total_ns;
}

static struct tally close_tally(struct observer *observer)
{
    bool is_last = observer->has_stopped;
    int64_t counted_ns = read_clocks(observer->sampler);
    if (observer->options.poller)
        counted_ns -= poller_cpu_ns(observer->options.poller);
    pthread_mutex_lock(&observer->lock);
    drain(observer, true);
    if (is_last)
        tracker_forget_all(&observer->tracker, clock_monotonic_ns());
    // Running threads are part of the way to their next samples, which will cover that time.
    int64_t missing_ns = counted_ns - observer->accounted_ns;
    int64_t pending_ns = is_last ? 0 : (int64_t)observer->tracker.threads.len * observer->period_ns;
    observer->accounted_ns += tally_settle(&observer->tally, missing_ns, missing_ns - pending_ns);

    struct tally closed = observer->tally;
    observer->tally = (struct tally){0};
    observer->walker.tally_serial++;
    wait_ledger_carry_over(&observer->ledger, &closed);
    pthread_mutex_unlock(&observer->lock);
    return closed;
}

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    const struct outlet *outlet = context;
    struct observer *observer = outlet->observer;
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(kind_create_profile(outlet->kind, observer->period_ns, &profile));
    if (!(observer->uncollected_kinds & outlet->kind->bit)) {
        tally_deinit(&observer->closed);
        observer->closed = close_tally(observer);
        observer->uncollected_kinds = observer->options.kinds;
    }
    observer->uncollected_kinds &= ~outlet->kind->bit;
    struct pyro_error *error =
        tally_report(&observer->closed, outlet->kind->bit, observer->symbolizer,
                     clock_monotonic_ns() + observer->options.naming_time_ns, profile);
    if (!observer->uncollected_kinds)
        tally_deinit(&observer->closed);
    TRY(error);
    *out = TAKE(profile);
    return NULL;
}

static void stop(void *context)
{
    struct observer *observer = ((const struct outlet *)context)->observer;
    vec_each (fd, &observer->sampler->clocks)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    observer->has_stopped = true;
}

static struct pyro_error *choose_sampler(struct observer *observer,
                                         const struct observer_options *options)
{
    AUTO(error_release) struct pyro_error *refusal = NULL;
    if (options->mode != OBSERVER_PERF) {
        snprintf(observer->description, sizeof observer->description, "BPF mode");
        struct bpf_sampler_options wanted = {options->hz, options->stack_limit,
                                             options->kinds & (PYRO_CPU | PYRO_WALL),
                                             options->kinds & (KIND_OFF_CPU | PYRO_WALL)};
        refusal = sampler_bpf_create(&wanted, &observer->sampler);
        if (!refusal || options->mode == OBSERVER_BPF)
            return TAKE(refusal);
    }
    TRY(sampler_perf_create(&observer->sampler));
    bool for_lack_of_root = refusal && pyro_error_code(refusal) == PYRO_ERROR_PERMISSION;
    if (for_lack_of_root && !observer->sampler->sees_kernel)
        snprintf(observer->description, sizeof observer->description,
                 "perf events mode (with sudo, BPF mode adds kernel frames and deeper stacks)");
    else
        snprintf(observer->description, sizeof observer->description, "perf events mode%s%s%s",
                 refusal ? " (" : "", refusal ? pyro_error_message(refusal) : "",
                 refusal ? ")" : "");
    return NULL;
}

static bool wait_on(struct observer *observer, const fd_list *fds)
{
    vec_each (fd, fds)
        if (!vec_push(&observer->waits, (struct pollfd){.fd = *fd, .events = POLLIN}))
            return false;
    return true;
}

static struct pyro_error *start_thread(struct observer *observer)
{
    observer->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (observer->stop_fd < 0)
        return error_errno(errno, "creating an eventfd");
    if (!wait_on(observer, &(fd_list){&observer->stop_fd, 1}) ||
        !wait_on(observer, observer->sampler->wake_fds) ||
        !wait_on(observer, &observer->tracker.rings.fds))
        return error_no_memory();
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
    observer->stop_fd = -1;
    observer->tracker.on_exit = on_thread_exit;
    observer->tracker.jit =
        (struct jit_options){options->may_attach, options->target.awaits_exec, options->log};
    observer->walker.with_threads = options->with_threads;
    observer->walker.tally = &observer->tally;
    observer->walker.tally_serial = 1;
    observer->walker.interleaver.interpreters = &observer->interpreters;
    pthread_mutex_init(&observer->lock, NULL);

    struct symbolizer_options naming = {options->log, options->cached_modules};
    TRY(symbolizer_create(&naming, &observer->symbolizer));
    TRY(tracker_init(&observer->tracker, options->log));
    TRY(choose_sampler(observer, options));
    observer->interpreters = (struct interpreters){observer->sampler->plans_fd, options->log,
                                                   observer->sampler->kept_texts_fd};
    if (options->with_interpreters && observer->sampler->plans_fd >= 0)
        observer->tracker.interpreters = &observer->interpreters;
    TRY(attach_target(&options->target, observer->period_ns, &observer->tracker,
                      observer->sampler));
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
        eventfd_write(observer->stop_fd, 1);
        pthread_join(observer->thread, NULL);
    }
    close_fd(&observer->stop_fd);
    vec_deinit(&observer->waits);
    wait_ledger_deinit(&observer->ledger);
    tracker_deinit(&observer->tracker);
    interpreters_deinit(&observer->interpreters);
    sampler_destroy(observer->sampler);
    tally_deinit(&observer->closed);
    tally_deinit(&observer->tally);
    symbolizer_destroy(observer->symbolizer);
    pthread_mutex_destroy(&observer->lock);
    free(observer);
}

struct pyro_backend observer_backend(struct observer *observer, const struct kind *kind)
{
    struct outlet *outlet = &observer->outlets[kind_index(kind)];
    *outlet = (struct outlet){observer, kind};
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
