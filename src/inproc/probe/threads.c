#include "inproc/probe/threads.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/maps_line.h"
#include "inproc/probe/cpu.h"
#include "inproc/probe/signals.h"
#include "inproc/probe/system.h"
#include "inproc/probe/wall.h"

enum {
    PROMISED = -1
};
#define NAME_LIFE_NS (20 * NS_PER_MS)

THREAD_LOCAL struct probe_thread *this_thread;
static THREAD_LOCAL bool is_ending;
struct probe_thread *_Atomic first_thread;

static atomic_bool is_locked; // guards what follows
static int64_t sampling_period_ns;
static bool uses_perf_events;
static pthread_key_t exit_key;
static atomic_bool has_exit_key;

void threads_lock(void)
{
    profiler_depth++;
    while (atomic_exchange_explicit(&is_locked, true, memory_order_acquire))
        SYSTEM(nanosleep, &(struct timespec){.tv_nsec = 1000});
}

void threads_unlock(void)
{
    atomic_store_explicit(&is_locked, false, memory_order_release);
    profiler_depth--;
}

static void release(struct probe_thread *thread)
{
    wall_flush(thread);
    cpu_stop(thread);
    thread->is_bound = false;
    thread->tid = 0;
}

static void on_thread_exit(void *record)
{
    struct probe_thread *thread = record;
    threads_lock();
    cpu_stop(thread);
    is_ending = true;
    this_thread = NULL;
    signals_leave_stack(thread);
    release(thread);
    threads_unlock();
}

static struct probe_thread *claim(pid_t tid)
{
    if (!has_exit_key)
        has_exit_key = !pthread_key_create(&exit_key, on_thread_exit);
    struct probe_thread *thread = first_thread;
    while (thread && thread->tid)
        thread = thread->next;
    if (!thread && (thread = system_map(sizeof *thread))) {
        thread->next = first_thread;
        first_thread = thread;
    }
    if (!thread)
        return NULL;
    thread->routine = NULL;
    thread->name[0] = '\0';
    thread->named_ns = 0;
    thread->own_stack = (struct own_stack){0};
    thread->wall =
        (struct wall_account){.cpu_ns = -1, .looked_ns = system_time_ns(CLOCK_MONOTONIC)};
    thread->tags.len = 0;
    thread->tags.depth = 0;
    thread->tid = tid;
    return thread;
}

SIGNAL_SAFE static struct probe_thread *find(pid_t tid)
{
    each_thread(thread) if (thread->tid == tid) return thread;
    return NULL;
}

static void start_sampling(struct probe_thread *thread, bool is_new)
{
    if (sampling_period_ns)
        cpu_start(thread, sampling_period_ns, uses_perf_events, is_new);
}

static void bind(struct probe_thread *thread)
{
    this_thread = thread;
    thread->is_bound = has_exit_key && !pthread_setspecific(exit_key, thread);
}

struct probe_thread *thread_self(void)
{
    if (this_thread || is_ending)
        return this_thread;
    threads_lock();
    pid_t tid = system_tid();
    struct probe_thread *thread = find(tid);
    if (!thread && (thread = claim(tid)))
        start_sampling(thread, false);
    if (thread)
        bind(thread);
    threads_unlock();
    return thread;
}

SIGNAL_SAFE struct probe_thread *thread_self_in_handler(void)
{
    // glibc has room in every thread for the first keys' values, and only allocates for the rest.
    // Without the key, the record is freed once probe_find_threads() misses the thread.
    enum {
        KEYS_IN_PLACE = 32
    };
    if (!this_thread && !is_ending && (this_thread = find(system_tid())) && has_exit_key &&
        exit_key < KEYS_IN_PLACE)
        this_thread->is_bound = !pthread_setspecific(exit_key, this_thread);
    return this_thread;
}

struct probe_thread *thread_promise(void)
{
    threads_lock();
    struct probe_thread *thread = claim(PROMISED);
    threads_unlock();
    return thread;
}

void thread_arrive(struct probe_thread *thread)
{
    threads_lock();
    pid_t tid = system_tid();
    this_thread = thread;
    struct probe_thread *earlier = find(tid); // a search saw it first, or its id was another's
    if (earlier) {
        signals_leave_stack(earlier); // a tick may have lent it, and another thread will get it
        release(earlier);
    }
    thread->tid = tid;
    bind(thread);
    signals_prepare_thread(thread);
    start_sampling(thread, !earlier);
    threads_unlock();
}

static void add_listed_threads(void)
{
    _Alignas(struct dirent64) char entries[2048];
    int fd = system_open("/proc/self/task");
    for (long len; fd >= 0 && (len = SYSTEM(getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < len; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            pid_t tid = (pid_t)proc_number(&name, 10);
            struct probe_thread *thread =
                tid && !find(tid) && !thread_is_ours(tid) ? claim(tid) : NULL;
            if (thread)
                start_sampling(thread, false);
        }
    }
    if (fd >= 0)
        system_close_proc(fd);
}

void probe_find_threads(void)
{
    threads_lock();
    long pid = SYSTEM(getpid);
    each_thread(thread) if (thread->tid > 0 && !thread->is_bound &&
                            (thread_is_ours(thread->tid) || // it was found before it could say so
                             SYSTEM(tgkill, pid, thread->tid, 0) == -ESRCH)) release(thread);
    if (sampling_period_ns)
        add_listed_threads();
    threads_unlock();
}

int threads_set_period(int64_t period_ns, bool use_perf_events)
{
    struct probe_thread *self = period_ns && !thread_is_ours(system_tid()) ? thread_self() : NULL;
    threads_lock();
    if (self)
        signals_prepare_thread(self);
    bool has_changed = period_ns != sampling_period_ns || use_perf_events != uses_perf_events;
    sampling_period_ns = period_ns;
    uses_perf_events = use_perf_events;
    int errnum = 0;
    each_thread(thread)
    {
        if (thread->tid <= 0 || !has_changed)
            continue;
        cpu_stop(thread);
        int failure = period_ns ? cpu_start(thread, period_ns, use_perf_events, false) : 0;
        errnum = thread == self ? failure : errnum;
    }
    threads_unlock();
    if (period_ns && has_changed)
        probe_find_threads();
    return errnum;
}

void threads_make_way(const sigset_t *claimed)
{
    if (!signals_must_move(claimed))
        return;
    threads_lock();
    if (signals_must_move(claimed)) {
        each_thread(thread) if (thread->tid > 0) cpu_stop(thread);
        signals_move();
        if (this_thread)
            signals_prepare_thread(this_thread);
        each_thread(thread) if (thread->tid > 0) start_sampling(thread, false);
    }
    threads_unlock();
}

void thread_read_file(pid_t tid, const char *name, char *out, size_t size)
{
    char path[64] = "/proc/self/task/", *end = path + strlen(path);
    for (pid_t rest = tid; rest; rest /= 10)
        end++;
    *end = '/';
    memcpy(end + 1, name, strlen(name) + 1);
    for (pid_t rest = tid; rest; rest /= 10)
        *--end = (char)('0' + rest % 10);
    int fd = system_open(path);
    long len = fd < 0 ? 0 : SYSTEM(read, fd, out, size);
    out[len > 0 ? len - 1 : 0] = '\0'; // in place of the newline
    if (fd >= 0)
        system_close_proc(fd);
}

SIGNAL_SAFE void thread_describe(struct probe_thread *thread, bool is_self,
                                 struct sample_event *sample)
{
    int64_t now_ns = is_self ? system_time_ns(CLOCK_MONOTONIC_COARSE) : 0;
    if (is_self && now_ns - thread->named_ns > NAME_LIFE_NS) {
        SYSTEM(prctl, PR_GET_NAME, thread->name);
        thread->named_ns = now_ns;
    }
    if (is_self)
        memcpy(sample->thread_name, thread->name, COMM_SIZE);
    sample->tid = (uint32_t)thread->tid;
    sample->tag_bytes = atomic_load_explicit(&thread->tags.len, memory_order_acquire);
    memcpy(sample_event_tags(sample), thread->tags.bytes, sample->tag_bytes);
}

// The child has none of the other threads, and none of the timers and events.
void threads_after_fork(void)
{
    is_locked = false;
    sampling_period_ns = 0;
    each_thread(thread)
    {
        if (!thread->tid)
            continue;
        thread->cpu = (struct cpu_account){0};
        thread->wall =
            (struct wall_account){.cpu_ns = -1, .looked_ns = system_time_ns(CLOCK_MONOTONIC)};
        thread->is_bound = thread == this_thread && thread->is_bound;
        thread->tid = thread == this_thread ? system_tid() : 0;
    }
}
