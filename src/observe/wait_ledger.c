#include "observe/wait_ledger.h"

#include "base/clock.h"
#include "observe/wait_stack.h"

// Surveys between uploads learn stacks and names while the process lives, and spare the ring a
// burst of copies when a thousand idle threads end together. They get a small part of a CPU.
enum {
    SURVEY_EVERY_MS = 250,
    SURVEY_PAUSE_PER_COST = 500,
    LONG_WAIT_MS = 100
};

// The row of a sleeper that the consumer does not want.
#define NO_ROW (TALLY_FULL - 1)

struct sleeper {
    int64_t began_ns;
    int64_t counted_ns; // the tally has its wait up to here; 0 until its stack has proved good
    int64_t seen_ns;    // the last survey that found it
    uint32_t row;
};

struct survey {
    struct survey_visitor visitor;
    struct wait_ledger *ledger;
    struct wait_stack_reader reader;
    int64_t now_ns;
};

static void add_to_row(struct tally *tally, uint32_t row, int64_t waits, int64_t wait_ns)
{
    struct tally_row *to = row == TALLY_FULL ? &tally->lost : &tally->rows.items[row];
    to->waits += waits;
    to->wait_ns += wait_ns;
}

static void count(struct tally *tally, uint32_t row, int64_t waits, int64_t wait_ns,
                  int64_t runnable_ns)
{
    if (row == NO_ROW)
        return;
    bool has_blocked = runnable_ns < wait_ns;
    if (has_blocked)
        add_to_row(tally, row, waits, wait_ns - runnable_ns);
    if (runnable_ns)
        add_to_row(tally, row == TALLY_FULL ? row : tally_add_leaf(tally, row, FRAME_RUNNABLE),
                   has_blocked ? 0 : waits, MIN(runnable_ns, wait_ns));
}

static struct sleeper *find_sleeper(struct wait_ledger *ledger, pid_t tid, int64_t began_ns)
{
    struct sleeper *sleeper = map_pointer(&ledger->sleepers, (uint64_t)tid);
    return sleeper && sleeper->began_ns == began_ns ? sleeper : NULL;
}

static void forget_sleeper(struct wait_ledger *ledger, uint64_t tid)
{
    free(map_pointer(&ledger->sleepers, tid));
    map_remove(&ledger->sleepers, tid);
}

bool wait_ledger_wake(struct wait_ledger *ledger, const struct raw_sample *sample)
{
    if (!sample->wait_ns || ledger->describing)
        return false;
    // A thread may wake just as a survey counts it, so the time is measured from our own mark.
    const struct sleeper *sleeper = find_sleeper(ledger, sample->tid, sample->wait_began_ns);
    if (sleeper && sleeper->counted_ns) {
        int64_t rest_ns = MAX(0, sample->time_ns - sleeper->counted_ns);
        bool was_runnable = sample->runnable_ns == sample->wait_ns;
        count(ledger->tally, sleeper->row, 0, rest_ns,
              was_runnable ? rest_ns : sample->runnable_ns);
        forget_sleeper(ledger, (uint64_t)sample->tid);
        return true;
    }
    if (sample->is_stackless)
        add_to_row(ledger->tally, TALLY_FULL, 0, sample->wait_ns);
    return sample->is_stackless;
}

void wait_ledger_add(struct wait_ledger *ledger, uint32_t row, const struct raw_sample *sample)
{
    if (ledger->describing)
        ledger->describing->row = row;
    else
        count(ledger->tally, row, sample->waits, sample->wait_ns, sample->runnable_ns);
}

static void on_sleeper(struct survey_visitor *visitor, const struct bpf_sleeper *found)
{
    struct survey *survey = CONTAINER_OF(visitor, struct survey, visitor);
    struct wait_ledger *ledger = survey->ledger;
    // It is dated to the drain, as a later time would take the tracker past samples in the ring.
    struct raw_sample sample = {
        .time_ns = survey->now_ns,
        .pid = (pid_t)found->pid,
        .tid = (pid_t)found->owner.tid,
        .wait_ns = survey->now_ns - (int64_t)found->began_ns,
    };
    forget_sleeper(ledger, found->owner.tid);
    struct thread *thread = tracker_thread(ledger->tracker, sample.pid, sample.tid, sample.time_ns);
    AUTO_FREE struct sleeper *sleeper = malloc(sizeof *sleeper);
    struct map_entry *entry =
        thread && sleeper ? map_put(&ledger->sleepers, found->owner.tid) : NULL;
    if (!entry)
        return;
    *sleeper = (struct sleeper){(int64_t)found->began_ns, .seen_ns = survey->now_ns, NO_ROW};
    entry->pointer = ledger->describing = TAKE(sleeper);
    wait_stack_read(&survey->reader, found, &sample);
    if (thread->process->runtime)
        sample.interpreted = interpreters_read_blocked(ledger->tracker->interpreters,
                                                       thread->process, sample.tid, sample.time_ns);
    ledger->consumer->on_sample(ledger->consumer, &sample);
    ledger->describing = NULL;
}

static void on_still_asleep(struct survey_visitor *visitor, const struct bpf_still_asleep *asleep)
{
    struct survey *survey = CONTAINER_OF(visitor, struct survey, visitor);
    struct wait_ledger *ledger = survey->ledger;
    struct sleeper *sleeper = find_sleeper(ledger, (pid_t)asleep->tid, (int64_t)asleep->began_ns);
    if (!sleeper)
        return;
    int64_t ns = (int64_t)asleep->until_ns - (sleeper->counted_ns ?: sleeper->began_ns);
    count(ledger->tally, sleeper->row, !sleeper->counted_ns, ns, asleep->is_runnable ? ns : 0);
    sleeper->counted_ns = (int64_t)asleep->until_ns;
    sleeper->seen_ns = survey->now_ns;
}

static void forget_sleepers_unseen_since(struct wait_ledger *ledger, int64_t time_ns)
{
    AUTO(vec_deinit) VEC(uint64_t) gone = {0};
    map_each (entry, &ledger->sleepers)
        if (((struct sleeper *)entry->pointer)->seen_ns < time_ns)
            (void)vec_push(&gone, entry->key); // the next survey gets what does not fit
    vec_each (tid, &gone)
        forget_sleeper(ledger, *tid);
}

void wait_ledger_survey(struct wait_ledger *ledger, int64_t now_ns, bool is_closing)
{
    if (!ledger->probe || (!is_closing && now_ns < ledger->next_survey_ns))
        return;
    int64_t used_ns = clock_thread_ns();
    // One that the last survey missed had woken by then, and the ring has been drained since.
    forget_sleepers_unseen_since(ledger, ledger->surveyed_ns);
    struct survey survey = {{on_sleeper, on_still_asleep}, ledger, {ledger->stack_limit}, now_ns};
    int64_t long_wait_ns = LONG_WAIT_MS * NS_PER_MS;
    int64_t least_ns = is_closing ? MIN(ledger->period_ns, long_wait_ns) : long_wait_ns;
    if (!log_failure(ledger->log, LOG_LEVEL_DEBUG,
                     wait_probe_survey(ledger->probe, now_ns - least_ns, &survey.visitor)))
        ledger->surveyed_ns = now_ns;
    wait_stack_reader_deinit(&survey.reader);

    struct bpf_wait_losses lost = wait_probe_take_losses(ledger->probe);
    add_to_row(ledger->tally, TALLY_FULL, (int64_t)lost.waits, (int64_t)lost.wait_ns);
    int64_t pause_ns = SURVEY_PAUSE_PER_COST * (clock_thread_ns() - used_ns);
    ledger->next_survey_ns = now_ns + MAX(pause_ns, SURVEY_EVERY_MS * NS_PER_MS);
}

void wait_ledger_carry_over(struct wait_ledger *ledger, const struct tally *closed)
{
    AUTO(map_deinit) struct map new_rows = {0}; // by the old row, which many sleepers may share
    map_each (entry, &ledger->sleepers) {
        struct sleeper *sleeper = entry->pointer;
        if (sleeper->row == NO_ROW || sleeper->row == TALLY_FULL)
            continue;
        struct map_entry *copy = map_find(&new_rows, sleeper->row);
        if (!copy && (copy = map_put(&new_rows, sleeper->row)))
            copy->number = tally_copy_stack(ledger->tally, closed, sleeper->row);
        sleeper->row = copy ? (uint32_t)copy->number : TALLY_FULL;
    }
}

struct pyro_error *wait_ledger_start(struct wait_ledger *ledger, const struct sampler *sampler,
                                     const struct target *target)
{
    return sampler->wait_programs
               ? wait_probe_create(sampler->wait_programs, target, &ledger->probe)
               : NULL;
}

void wait_ledger_deinit(struct wait_ledger *ledger)
{
    wait_probe_destroy(ledger->probe);
    map_each (entry, &ledger->sleepers)
        free(entry->pointer);
    map_deinit(&ledger->sleepers);
}
