#include "runtime/poller.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/own_descriptors.h"
#include "base/thread.h"
#include "runtime/poll/family.h"
#include "runtime/poll/process.h"

static const int64_t WATCH_GAP_NS = 10 * NS_PER_MS;

struct poller {
    pthread_mutex_t lock; // over `round` and `processes`
    struct round round;
    VEC(struct polled_process) processes;

    pthread_t thread;
    bool is_running;
    sem_t started, must_stop;
    struct pyro_error *start_error;

    // These are the thread's alone, as its descriptors may be.
    struct engine_cache engines;
    struct family family;
    int64_t start_ns, next_round_ns;
    bool has_warned;
};

static struct pyro_error *add_processes(struct poller *poller, const pid_list *pids,
                                        bool are_newborn)
{
    vec_each (pid, pids) {
        if (!vec_reserve(&poller->processes, 1))
            return error_no_memory();
        if (polled_process_init(&poller->processes.items[poller->processes.len], *pid, are_newborn,
                                poller->round.now_ns))
            poller->processes.len++;
        else
            family_forget(&poller->family, *pid);
    }
    return NULL;
}

static void warn_once(struct poller *poller, struct pyro_error *error)
{
    poller->has_warned |= log_failure(poller->round.options.log,
                                      poller->has_warned ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARN, error);
}

// Returns whether the process may have forked.
static bool visit(struct poller *poller, struct polled_process *process, bool samples)
{
    if (!samples && process->interpreter)
        return false;
    uint64_t program = process->mark.address;
    process->has_gone = !polled_process_watch(process, &poller->round, &poller->engines);
    if (process->has_gone)
        return true;
    if (process->mark.address != program)
        family_note_program(&poller->family, process->pid);
    if (samples)
        polled_process_sample(process, &poller->round);
    return process->has_stirred;
}

static struct pyro_error *visit_newborn(struct poller *poller, bool has_stirred, bool samples)
{
    AUTO(vec_deinit) pid_list born = {0};
    size_t known = poller->processes.len;
    TRY(family_update(&poller->family, poller->round.now_ns, has_stirred, &born));
    TRY(add_processes(poller, &born, true));
    for (size_t i = known; i < poller->processes.len; i++)
        visit(poller, &poller->processes.items[i], samples);
    return NULL;
}

static void drop_gone(struct poller *poller)
{
    size_t kept = 0;
    vec_each (process, &poller->processes) {
        if (process->has_gone) {
            family_forget(&poller->family, process->pid);
            polled_process_deinit(process, &poller->round);
        } else {
            poller->processes.items[kept++] = *process;
        }
    }
    poller->processes.len = kept;
}

static struct pyro_error *go_round(struct poller *poller, bool samples)
{
    struct round *round = &poller->round;
    TRY(ledger_open(&round->cpu));
    TRY(ledger_open(&round->wall));
    bool has_stirred = false;
    vec_each (process, &poller->processes)
        has_stirred |= visit(poller, process, samples);
    // Those that have gone are still members here, as their orphans are known by them.
    struct pyro_error *error =
        round->options.with_subprocesses ? visit_newborn(poller, has_stirred, samples) : NULL;
    drop_gone(poller);
    return error;
}

static bool has_interpreter(const struct poller *poller)
{
    vec_each (process, &poller->processes)
        if (process->interpreter)
            return true;
    return false;
}

// Each period has one round, at a random moment in it, so that no program can keep in step.
static void plan_round(struct poller *poller)
{
    const struct round *round = &poller->round;
    uint64_t random = hash_u64((uint64_t)round->now_ns);
    poller->next_round_ns = poller->start_ns + round->tick * round->period_ns +
                            (int64_t)(random % (uint64_t)round->period_ns);
}

static void count_ticks(struct poller *poller)
{
    struct round *round = &poller->round;
    round->previous_tick = round->tick;
    round->tick = (round->now_ns - poller->start_ns) / round->period_ns + 1;
    plan_round(poller);
}

// Returns when to wake next.
static int64_t wake(struct poller *poller)
{
    struct round *round = &poller->round;
    round->now_ns = clock_monotonic_ns();
    bool samples = round->now_ns >= poller->next_round_ns;
    if (samples)
        count_ticks(poller);
    warn_once(poller, go_round(poller, samples));
    int64_t next_ns =
        has_interpreter(poller) ? poller->next_round_ns : round->now_ns + WATCH_GAP_NS;
    vec_each (process, &poller->processes) {
        next_ns = MIN(next_ns, process->next_look_ns);
        if (process->trouble)
            warn_once(poller, TAKE(process->trouble));
    }
    return next_ns;
}

static struct pyro_error *begin(struct poller *poller)
{
    struct round *round = &poller->round;
    const struct poller_options *options = &round->options;
    poller->start_ns = round->now_ns = clock_monotonic_ns();
    plan_round(poller);
    AUTO(vec_deinit) pid_list pids = {0};
    if (!vec_push(&pids, options->pid))
        return error_no_memory();
    if (options->with_subprocesses)
        TRY(family_init(&poller->family, options->pid, &pids));
    TRY(add_processes(poller, &pids, false));
    TRY(go_round(poller, false));
    struct polled_process *target = poller->processes.items;
    if (!poller->processes.len || target->pid != options->pid)
        return error_new(PYRO_ERROR_NOT_FOUND, "there is no process %d", options->pid);
    if (has_interpreter(poller) || !round_owns(round, options->kinds))
        return NULL;
    if (target->trouble || options->is_patient)
        return TAKE(target->trouble);
    return error_new(PYRO_ERROR_NOT_FOUND, "process %d runs no Python, Ruby or PHP", options->pid);
}

static void end(struct poller *poller)
{
    struct round *round = &poller->round;
    round->now_ns = clock_monotonic_ns();
    count_ticks(poller);
    // This round finds the CPU time since the last.
    warn_once(poller, go_round(poller, true));
    round->previous_tick = round->tick;
    vec_each (process, &poller->processes)
        polled_process_deinit(process, round);
    vec_deinit(&poller->processes);
    family_deinit(&poller->family);
    engine_cache_deinit(&poller->engines);
}

// A wake that is put off comes when the target next sleeps, and sees too little of its work. So the
// timer has no slack, and from Linux 6.12 on a short time slice gets the thread a CPU at once.
static void ask_for_prompt_wakes(void)
{
    prctl(PR_SET_TIMERSLACK, 1);
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.slice_ns = 200 * NS_PER_US;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool sleep_until(struct poller *poller, int64_t time_ns)
{
    struct timespec deadline = timespec_of_ns(time_ns);
    return TEMP_FAILURE_RETRY(sem_clockwait(&poller->must_stop, CLOCK_MONOTONIC, &deadline));
}

static void *run(void *argument)
{
    struct poller *poller = argument;
    if (poller->round.options.is_guest)
        own_descriptors_begin();
    ask_for_prompt_wakes();
    pthread_mutex_lock(&poller->lock);
    bool goes_on = !(poller->start_error = begin(poller));
    pthread_mutex_unlock(&poller->lock);
    sem_post(&poller->started);
    while (goes_on) {
        pthread_mutex_lock(&poller->lock);
        int64_t next_ns = wake(poller);
        pthread_mutex_unlock(&poller->lock);
        goes_on = sleep_until(poller, next_ns);
    }
    pthread_mutex_lock(&poller->lock);
    end(poller);
    pthread_mutex_unlock(&poller->lock);
    return NULL;
}

struct pyro_error *poller_create_without_waiting(const struct poller_options *options,
                                                 struct poller **out)
{
    AUTO(poller_release) struct poller *poller = calloc(1, sizeof *poller);
    if (!poller)
        return error_no_memory();
    struct round *round = &poller->round;
    round->options = *options;
    round->period_ns = NS_PER_SEC / options->hz;
    size_t max_depth = options->max_depth ?: MAX_RUNTIME_FRAMES;
    round->cpu = (struct ledger){PYRO_CPU, round->period_ns, max_depth};
    round->wall = (struct ledger){PYRO_WALL, round->period_ns, max_depth};
    poller->family.latest_fd = -1;
    pthread_mutex_init(&poller->lock, NULL);
    pthread_mutex_init(&round->spans.lock, NULL);
    sem_init(&poller->started, 0, 0);
    sem_init(&poller->must_stop, 0, 0);
    TRY(thread_start("pyro-poller", run, poller, &poller->thread));
    poller->is_running = true;
    *out = TAKE(poller);
    return NULL;
}

struct pyro_error *poller_create(const struct poller_options *options, struct poller **out)
{
    AUTO(poller_release) struct poller *poller = NULL;
    TRY(poller_create_without_waiting(options, &poller));
    // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): no error is NULL
    TEMP_FAILURE_RETRY(sem_wait(&poller->started));
    TRY(TAKE(poller->start_error));
    *out = TAKE(poller);
    return NULL;
}

void poller_stop(struct poller *poller)
{
    if (!poller->is_running)
        return;
    sem_post(&poller->must_stop);
    pthread_join(poller->thread, NULL);
    poller->is_running = false;
}

void poller_destroy(struct poller *poller)
{
    if (!poller)
        return;
    poller_stop(poller);
    pyro_error_destroy(poller->start_error);
    ledger_deinit(&poller->round.cpu);
    ledger_deinit(&poller->round.wall);
    spans_deinit(&poller->round.spans);
    pthread_mutex_destroy(&poller->lock);
    sem_destroy(&poller->started);
    sem_destroy(&poller->must_stop);
    free(poller);
}

static struct pyro_error *collect(struct poller *poller, enum pyro_kind kind,
                                  struct pyro_profile **out)
{
    struct ledger *ledger = kind == PYRO_CPU ? &poller->round.cpu : &poller->round.wall;
    TRY(ledger_open(ledger));
    vec_each (process, &poller->processes)
        if (process->interpreter)
            polled_interpreter_settle(process->interpreter, &poller->round, kind);
    return ledger_take(ledger, out);
}

struct pyro_error *poller_collect(struct poller *poller, enum pyro_kind kind,
                                  struct pyro_profile **out)
{
    pthread_mutex_lock(&poller->lock);
    struct pyro_error *error = collect(poller, kind, out);
    pthread_mutex_unlock(&poller->lock);
    return error;
}

bool poller_covers(struct poller *poller, pid_t pid, pid_t tid, int64_t time_ns)
{
    return spans_have(&poller->round.spans, pid, tid, time_ns);
}

uint64_t poller_sample_count(const struct poller *poller)
{
    return poller->round.sample_count;
}

int64_t poller_cpu_ns(const struct poller *poller)
{
    return poller->round.cpu_ns;
}
