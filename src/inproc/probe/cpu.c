#include "inproc/probe/cpu.h"

#include <string.h>

#include "inproc/probe/cpu_state.h"
#include "inproc/probe/ring.h"
#include "inproc/probe/system.h"

#define KERNEL_TICK_NS (10 * NS_PER_MS) // at its slowest
#define AT_NEXT_KERNEL_TICK_NS (500 * NS_PER_US)
#define TIMER_SLACK_NS (4 * NS_PER_MS) // so that at high rates most ticks need not set the timer

// Page faults are kernel time too, and no system call will ever turn up to take that.
enum {
    MAX_MISSES = 25
};

// Only the thread's own handler can be in the way, and that never waits.
static void take_account(struct cpu_account *cpu)
{
    while (atomic_exchange_explicit(&cpu->is_busy, true, memory_order_acquire))
        SYSTEM(nanosleep, &(struct timespec){.tv_nsec = 1000});
}

ALWAYS_INLINE void leave_account(struct cpu_account *cpu)
{
    atomic_store_explicit(&cpu->is_busy, false, memory_order_release);
}

SIGNAL_SAFE static void pay(struct probe_thread *thread, int64_t ns, uint32_t samples)
{
    struct sample_event values = {.amount = ns, .samples = samples};
    if (thread->wall.running_samples) {
        values.wall_samples = atomic_exchange(&thread->wall.running_samples, 0);
        values.extra = atomic_exchange(&thread->wall.running_ns, 0);
    }
    thread->cpu.paid_ns += ns;
    ring_send_sample(EVENT_CPU, &thread->tick_stack.event.sample, &values);
}

SIGNAL_SAFE static void set_timer(struct cpu_account *cpu, int64_t now_ns, int64_t after_ns)
{
    ticker_set_timer(&cpu->ticker, after_ns, AT_NEXT_KERNEL_TICK_NS);
    cpu->timer_due_ns = now_ns + after_ns;
}

// An event's tick stands for one period. If more has passed, the event has slept through time in
// the kernel, which must not be blamed on this code. The timer then looks for it.
SIGNAL_SAFE static int64_t share_of_event(struct cpu_account *cpu, int64_t now_ns)
{
    int64_t unpaid_ns = now_ns - cpu->paid_ns, overdue_ns = cpu->period_ns * 3 / 2;
    cpu->last_tick_ns = now_ns;
    bool is_behind = unpaid_ns > overdue_ns;
    if (is_behind)
        set_timer(cpu, now_ns, AT_NEXT_KERNEL_TICK_NS);
    else if (cpu->timer_due_ns < now_ns + overdue_ns)
        set_timer(cpu, now_ns, overdue_ns + TIMER_SLACK_NS);
    return is_behind && cpu->ticker.has_timer ? cpu->period_ns : unpaid_ns;
}

// A timer that expires in the kernel is delivered as that system call returns.
SIGNAL_SAFE static int64_t share_of_timer(struct cpu_account *cpu, int64_t now_ns,
                                          const ucontext_t *context)
{
    if (!cpu->ticker.event_page)
        return now_ns - cpu->paid_ns;
    if (!is_after_system_call(context) && ++cpu->misses < MAX_MISSES)
        return 0;
    cpu->misses = 0;
    int64_t running_period_ns = (now_ns - cpu->last_tick_ns) % cpu->period_ns;
    set_timer(cpu, now_ns, cpu->period_ns * 3 / 2 - running_period_ns);
    return now_ns - running_period_ns - cpu->paid_ns;
}

SIGNAL_SAFE void cpu_on_tick(struct probe_thread *thread, enum tick_source source,
                             const ucontext_t *context)
{
    struct cpu_account *cpu = &thread->cpu;
    if (atomic_exchange_explicit(&cpu->is_busy, true, memory_order_acquire))
        return; // the next tick gets this time too
    int64_t now_ns = system_cpu_ns(CLOCK_THREAD_CPUTIME_ID);
    int64_t ns = !cpu->period_ns           ? 0
                 : source == TICK_OF_EVENT ? share_of_event(cpu, now_ns)
                                           : share_of_timer(cpu, now_ns, context);
    if (ns > 0) {
        struct unwind_cursor cursor;
        cursor_of_signal(context, &cursor);
        walk_stack(&cursor, &thread->own_stack, 0, &thread->tick_stack);
        thread_describe(thread, true, &thread->tick_stack.event.sample);
        cpu->has_stack = true;
        pay(thread, ns, 1);
    }
    leave_account(cpu);
}

int cpu_start(struct probe_thread *thread, int64_t period_ns, bool use_perf_events, bool is_new)
{
    struct cpu_account *cpu = &thread->cpu;
    take_account(cpu);
    cpu->has_stack = false;
    cpu->misses = 0;
    cpu->timer_due_ns = 0;
    cpu->period_ns = period_ns;
    cpu->last_tick_ns = system_cpu_ns(system_cpu_clock_of(thread->tid));
    cpu->paid_ns = is_new ? 0 : cpu->last_tick_ns;
    int errnum = ticker_start(&cpu->ticker, thread->tid, period_ns, use_perf_events);
    leave_account(cpu);
    return errnum;
}

// All that is known of such time is the thread, and perhaps the function that it began in.
static void describe_unsampled(struct probe_thread *thread)
{
    struct sample_event *sample = &thread->tick_stack.event.sample;
    *sample = (struct sample_event){.flags = SAMPLE_UNSAMPLED, .tid = (uint32_t)thread->tid};
    walk_one_frame((uint64_t)thread->routine, sample);
    thread_read_file(thread->tid, "comm", sample->thread_name, COMM_SIZE);
    thread->cpu.has_stack = false;
}

static void flush(struct probe_thread *thread)
{
    struct cpu_account *cpu = &thread->cpu;
    int64_t unpaid_ns =
        cpu->period_ns ? system_cpu_ns(system_cpu_clock_of(thread->tid)) - cpu->paid_ns : 0;
    if (unpaid_ns <= 0)
        return;
    // The last stack is good evidence of a short tail, but not of a thread that blocks our signal.
    if (!cpu->has_stack || unpaid_ns > 2 * (cpu->period_ns + KERNEL_TICK_NS))
        describe_unsampled(thread);
    pay(thread, unpaid_ns, 0);
}

void cpu_flush(struct probe_thread *thread)
{
    take_account(&thread->cpu);
    flush(thread);
    leave_account(&thread->cpu);
}

void cpu_stop(struct probe_thread *thread)
{
    take_account(&thread->cpu);
    ticker_stop(&thread->cpu.ticker);
    flush(thread);
    thread->cpu.period_ns = 0;
    leave_account(&thread->cpu);
}
