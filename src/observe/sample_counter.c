#include "observe/sample_counter.h"

#include "base/clock.h"

static void count_samples(struct sample_counter *counter, struct tally_row *row, int64_t samples)
{
    row->samples += samples;
    row->cpu_ns += samples * counter->period_ns;
    counter->accounted_ns += samples * counter->period_ns;
}

static void on_lost(struct sample_consumer *consumer, uint64_t samples)
{
    struct sample_counter *counter = CONTAINER_OF(consumer, struct sample_counter, consumer);
    count_samples(counter, &counter->tally.lost, (int64_t)samples);
}

// Returns whether a sample is not wanted, or is the poller's to account for.
static bool is_left_out(struct sample_counter *counter, const struct raw_sample *sample)
{
    const struct observer_options *options = counter->options;
    if (options->poller)
        return poller_covers(options->poller, sample->pid, sample->tid, sample->time_ns);
    if (!options->only_lock_holder || !sample->interpreted.thread || sample->interpreted.holds_lock)
        return false;
    counter->accounted_ns += sample->wait_ns ? 0 : counter->period_ns;
    return true;
}

// Returns NULL when out of memory.
static struct thread *find_thread(struct sample_counter *counter, const struct raw_sample *sample,
                                  enum verdict *verdict)
{
    struct tracker *tracker = &counter->tracker;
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
static uint32_t find_row(struct sample_counter *counter, struct thread *thread,
                         struct raw_sample *sample)
{
    size_t limit = counter->options->memory.tally, bytes = tally_bytes(&counter->tally);
    if (!limit || bytes < limit / 4 * 3)
        return stack_walk(&counter->walker, thread, sample);
    counter->has_overflowed = true;
    return bytes < limit ? stack_of_note(&counter->tally, thread->process, FRAME_LOST) : TALLY_FULL;
}

static void on_sample(struct sample_consumer *consumer, struct raw_sample *sample)
{
    struct sample_counter *counter = CONTAINER_OF(consumer, struct sample_counter, consumer);
    if (wait_ledger_wake(&counter->ledger, sample))
        return;
    tracker_advance(&counter->tracker, sample->time_ns);
    enum verdict verdict = VERDICT_KEPT;
    struct thread *thread = find_thread(counter, sample, &verdict);
    if (verdict == VERDICT_DROPPED) {
        counter->has_dropped = true;
        counter->accounted_ns += sample->wait_ns ? 0 : counter->period_ns;
        return;
    }
    if (thread)
        interpreters_check(&counter->interpreters, thread->process, &sample->interpreted);
    if (is_left_out(counter, sample))
        return;
    uint32_t row = thread ? find_row(counter, thread, sample) : TALLY_FULL;
    if (row != TALLY_FULL)
        atomic_fetch_add_explicit(&counter->sample_count, 1, memory_order_relaxed);
    if (sample->wait_ns)
        return wait_ledger_add(&counter->ledger, row, sample);
    if (row == TALLY_FULL)
        return on_lost(consumer, 1);
    count_samples(counter, &counter->tally.rows.items[row], 1);
    thread->tally = counter->walker.tally_serial;
    thread->last_stack = row;
    thread->last_seen_ns = sample->time_ns;
}

// A thread takes its unfinished period with it, which for one that lives 20 ms is much of its time.
// Its last stack is the best evidence of what it did then, so that stack may claim the time.
static void on_thread_exit(struct tracker *tracker, const struct thread *thread, int64_t time_ns)
{
    struct sample_counter *counter = CONTAINER_OF(tracker, struct sample_counter, tracker);
    struct poller *poller = counter->options->poller;
    if (poller && poller_covers(poller, thread->process->pid, thread->tid, time_ns))
        return;
    // A CPU's period runs on into the next thread's time, so there nothing is taken.
    if (tracker->watches_cpus ||
        (tracker->identifier && identify_sampled(tracker->identifier, thread->process, thread->tid,
                                                 time_ns) != VERDICT_KEPT))
        return;
    uint32_t row = thread->tally == counter->walker.tally_serial
                       ? thread->last_stack
                       : stack_of_note(&counter->tally, thread->process, FRAME_UNSAMPLED);
    int64_t unseen_ns = MAX(0, time_ns - thread->last_seen_ns);
    if (row != TALLY_FULL)
        counter->tally.rows.items[row].claim_ns += MIN(unseen_ns, counter->period_ns);
}

struct pyro_error *sample_counter_init(struct sample_counter *counter,
                                       const struct observer_options *options)
{
    counter->consumer = (struct sample_consumer){on_sample, on_lost};
    counter->options = options;
    counter->period_ns = NS_PER_SEC / options->hz;
    // These clocks tick in real time, and must not keep step with the timers of the programs.
    if (options->target.kind == SCOPE_MACHINE)
        counter->period_ns += counter->period_ns / 101;
    counter->tracker.on_exit = on_thread_exit;
    counter->tracker.jit = options->jit;
    counter->walker.with_threads = options->with_threads;
    counter->walker.tally = &counter->tally;
    counter->walker.tally_serial = 1;
    counter->walker.interleaver.interpreters = &counter->interpreters;
    counter->ledger =
        (struct wait_ledger){&counter->tally,    &counter->tracker,    &counter->consumer,
                             counter->period_ns, options->stack_limit, options->log};
    return tracker_init(&counter->tracker, options->log);
}

void sample_counter_deinit(struct sample_counter *counter)
{
    wait_ledger_deinit(&counter->ledger);
    tracker_deinit(&counter->tracker);
    interpreters_deinit(&counter->interpreters);
    tally_deinit(&counter->tally);
}

void sample_counter_use_sampler(struct sample_counter *counter, const struct sampler *sampler)
{
    counter->interpreters =
        (struct interpreters){sampler->plans_fd, counter->options->log, sampler->kept_texts_fd};
    if (counter->options->with_interpreters && sampler->plans_fd >= 0)
        counter->tracker.interpreters = &counter->interpreters;
}

void sample_counter_settle(struct sample_counter *counter, int64_t counted_ns, bool is_last)
{
    // Whatever runs is part of the way to its next sample, which will cover that time.
    const struct tracker *tracker = &counter->tracker;
    size_t under_way = tracker->watches_cpus ? tracker->events.len : tracker->threads.len;
    int64_t missing_ns = counted_ns - counter->accounted_ns;
    int64_t pending_ns = is_last ? 0 : (int64_t)under_way * counter->period_ns;
    // Once rules have left a process out, time that no sample covers may well be that one's.
    int64_t unsampled_ns = counter->has_dropped ? 0 : missing_ns - pending_ns;
    counter->accounted_ns += tally_settle(&counter->tally, missing_ns, unsampled_ns);
}

struct tally sample_counter_take(struct sample_counter *counter)
{
    struct tally closed = counter->tally;
    counter->tally = (struct tally){0};
    counter->has_overflowed = false;
    counter->walker.tally_serial++;
    wait_ledger_carry_over(&counter->ledger, &closed);
    return closed;
}
