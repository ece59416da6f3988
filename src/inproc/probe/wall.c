#include "inproc/probe/wall.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/maps_line.h"
#include "inproc/probe/ring.h"
#include "inproc/probe/system.h"

// A thread that stays blocked is reported this often, rather than at every look.
#define FLUSH_AFTER_NS (250 * NS_PER_MS)

static _Atomic uint32_t period_us; // a futex; 0 tells the thread to end
static pthread_t watcher;

void wall_flush(struct probe_thread *thread)
{
    struct wall_account *wall = &thread->wall;
    if (wall->blocked_samples)
        ring_send_sample(
            EVENT_WALL, &thread->blocked_stack.event.sample,
            &(struct sample_event){.amount = wall->blocked_ns, .samples = wall->blocked_samples});
    wall->blocked_ns = 0;
    wall->blocked_samples = 0;
}

// The file says "running", or gives the system call and its arguments, then sp and pc.
static bool unwind_if_blocked(struct probe_thread *thread)
{
    char line[192];
    thread_read_file(thread->tid, "syscall", line, sizeof line);
    if (*line == 'r')
        return false;
    struct unwind_cursor cursor = {.known = 1u << DWARF_REG_SP, .interrupted = true};
    for (const char *at = line; (at = strchr(at, 'x'));) {
        at++;
        cursor.regs[DWARF_REG_SP] = cursor.pc;
        cursor.pc = proc_number(&at, 16);
    }
    struct sample_event *sample = &thread->blocked_stack.event.sample;
    *sample = (struct sample_event){.flags = SAMPLE_UNSAMPLED};
    if (cursor.pc)
        walk_stack(&cursor, NULL, 0, &thread->blocked_stack);
    thread_describe(thread, false, sample);
    thread_read_file(thread->tid, "comm", sample->thread_name, COMM_SIZE);
    return true;
}

static void look_at(struct probe_thread *thread, int64_t now_ns)
{
    struct wall_account *wall = &thread->wall;
    clockid_t clock = system_cpu_clock_of(thread->tid);
    int64_t cpu_ns = system_cpu_ns(clock), elapsed_ns = MAX(0, now_ns - wall->looked_ns);
    wall->looked_ns = now_ns;
    if (cpu_ns < 0)
        return;
    // While its CPU clock stands still, so does its stack. That also shows a torn read.
    if (cpu_ns != wall->cpu_ns) {
        wall_flush(thread);
        wall->cpu_ns = unwind_if_blocked(thread) && system_cpu_ns(clock) == cpu_ns ? cpu_ns : -1;
    }
    if (wall->cpu_ns < 0) {
        wall->running_ns += elapsed_ns;
        wall->running_samples++;
        return;
    }
    wall->blocked_samples++;
    if ((wall->blocked_ns += elapsed_ns) >= FLUSH_AFTER_NS)
        wall_flush(thread);
}

static void look_at_all(pid_t own_tid, bool is_first)
{
    // The lock is let go between threads, so that starting one never waits for a whole round.
    each_thread(thread)
    {
        threads_lock();
        int64_t now_ns = system_time_ns(CLOCK_MONOTONIC);
        if (is_first)
            thread->wall.looked_ns = now_ns;
        else if (thread->tid > 0 && thread->tid != own_tid && !thread_is_ours(thread->tid))
            look_at(thread, now_ns);
        threads_unlock();
    }
}

static void *watch(void *unused)
{
    profiler_depth = 1;
    SYSTEM(prctl, PR_SET_NAME, "pyro-wall");
    pid_t own_tid = system_tid();
    look_at_all(own_tid, true);
    for (uint32_t period; (period = period_us);) {
        // Uneven pauses keep us from falling in step with a periodic thread.
        int64_t pause_us = period / 2 + (int64_t)(probe_random() % period);
        struct timespec pause = timespec_of_ns(pause_us * NS_PER_US);
        SYSTEM(futex, &period_us, FUTEX_WAIT_PRIVATE, period, &pause);
        look_at_all(own_tid, false);
    }
    return unused;
}

int wall_set_period(int64_t period_ns)
{
    uint32_t wanted = (uint32_t)(period_ns / NS_PER_US),
             former = atomic_exchange(&period_us, wanted);
    if (!wanted && former) {
        SYSTEM(futex, &period_us, FUTEX_WAKE_PRIVATE, 1);
        pthread_join(watcher, NULL);
    }
    if (!wanted || former)
        return 0;
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int errnum = pthread_create(&watcher, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (errnum)
        period_us = 0;
    return errnum;
}

void wall_after_fork(void)
{
    period_us = 0;
}
