#include "inproc/probe/ticker.h"

#include <linux/perf_event.h>
#include <sys/auxv.h>

#include "inproc/probe/probe.h"
#include "inproc/probe/system.h"

_Atomic int tick_signal = SIGURG;

// Returns the event's first page, or NULL. The mapping keeps the event alive, so its descriptor is
// closed: the program cannot run out of them because of us, nor close ours by mistake.
static void *open_event(pid_t tid, int64_t period_ns)
{
    struct perf_event_attr attr = {
        .size = PERF_ATTR_SIZE_VER0,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .exclude_kernel = 1, // a signal from inside a system call would interrupt it
        .exclude_hv = 1,
    };
    long fd = SYSTEM(perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC), page = -1;
    if (fd < 0)
        return NULL;
    struct f_owner_ex owner = {F_OWNER_TID, tid};
    if (!SYSTEM(fcntl, fd, F_SETOWN_EX, &owner) && !SYSTEM(fcntl, fd, F_SETSIG, tick_signal) &&
        !SYSTEM(fcntl, fd, F_SETFL, O_ASYNC))
        page = SYSTEM(mmap, 0, getauxval(AT_PAGESZ), PROT_READ, MAP_SHARED, fd, 0);
    SYSTEM(close, fd);
    return page < 0 ? NULL : (void *)page;
}

int ticker_start(struct ticker *ticker, pid_t tid, int64_t period_ns, bool try_perf_event)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = tick_signal,
        .sigev_value.sival_ptr = &probe,
        ._sigev_un._tid = tid,
    };
    long failure = SYSTEM(timer_create, system_cpu_clock_of(tid), &event, &ticker->timer);
    ticker->has_timer = !failure;
    ticker->event_page = try_perf_event ? open_event(tid, period_ns) : NULL;
    // Beside an event, the timer only notices when that has been silent. Alone, it starts at a
    // random point, so that brief threads are sampled throughout their lives.
    int64_t first_ns = 1 + (int64_t)(probe_random() % (uint64_t)period_ns);
    ticker_set_timer(ticker, ticker->event_page ? 2 * period_ns : first_ns, period_ns);
    return ticker->event_page ? 0 : (int)-failure;
}

SIGNAL_SAFE void ticker_set_timer(const struct ticker *ticker, int64_t first_ns, int64_t period_ns)
{
    struct itimerspec times = {{period_ns / NS_PER_SEC, period_ns % NS_PER_SEC},
                               {first_ns / NS_PER_SEC, first_ns % NS_PER_SEC}};
    if (ticker->has_timer)
        SYSTEM(timer_settime, ticker->timer, 0, &times, 0);
}

void ticker_stop(struct ticker *ticker)
{
    if (ticker->event_page)
        SYSTEM(munmap, ticker->event_page, getauxval(AT_PAGESZ));
    if (ticker->has_timer)
        SYSTEM(timer_delete, ticker->timer);
    *ticker = (struct ticker){0};
}

SIGNAL_SAFE enum tick_source tick_source_of(const siginfo_t *info)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &probe)
        return TICK_OF_TIMER;
    return info->si_code == POLL_IN ? TICK_OF_EVENT : TICK_OF_HOST;
}
