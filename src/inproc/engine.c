#include "inproc/engine.h"

#include <errno.h>
#include <linux/futex.h>

#include "inproc/host_state.h"
#include "inproc/patch.h"
#include "inproc/probe/system.h"
#include "symbol/mapped_module.h"
#include "symbol/module_parts.h"
#include "symbol/own_names.h"

#define READ_EVERY_NS (100 * NS_PER_MS)
#define FIND_THREADS_EVERY_NS NS_PER_SEC

// Our own thread ends at once, unless it waits for a dlclose() whose destructor is stopping us.
#define JOIN_TIME_NS (100 * NS_PER_MS)

static struct {
    pthread_mutex_t lock; // guards the rest, the probe's settings and the patching of modules
    struct event_tally *tallies; // of the running subscriptions
    struct probe_settings settings;
    struct region_reader reader;
    pthread_t thread;
    uintptr_t thread_serial; // a thread ends when this is no longer its own
    bool has_thread;
    uint32_t patched_kinds;
    uint64_t modules_at_fork; // their digest in a forked child, until it has changed; else 0
} engine = {PTHREAD_MUTEX_INITIALIZER};

static void lock_engine(void)
{
    profiler_depth++;
    pthread_mutex_lock(&engine.lock);
}

static void unlock_engine(void)
{
    pthread_mutex_unlock(&engine.lock);
    profiler_depth--;
}

// A thread that was cancelled in here would keep the lock for ever.
static int enter_engine(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    lock_engine();
    return cancel_state;
}

static void leave_engine(const int *cancel_state)
{
    unlock_engine();
    pthread_setcancelstate(*cancel_state, NULL);
}
#define LOCK_ENGINE AUTO(leave_engine) __attribute__((unused)) int cancel_state_ = enter_engine()

#define each_subscription(s)                                                                       \
    for (struct subscription *s = subscription_of(engine.tallies); s;                              \
         s = subscription_of(s->tally.next))

static struct subscription *subscription_of(struct event_tally *tally)
{
    return tally ? CONTAINER_OF(tally, struct subscription, tally) : NULL;
}

// A daemon closes every descriptor as it starts, which is just when we read its binary.
static struct module *open_image(void *unused, const struct mapped_region *first_seen)
{
    (void)unused;
    for (int attempts = 0; attempts < 3; attempts++) {
        AUTO(module_release) struct module *module = NULL;
        pyro_error_destroy(module_open_mapped(gettid(), first_seen, &module));
        if (module && elf_file_is_open(module_elf(module)))
            return module_ref(own_names_keep(TAKE(module)));
    }
    return NULL;
}

static struct pyro_error *make_region(void)
{
    struct region *region = system_map(region_size());
    if (!region)
        return error_no_memory();
    engine.reader.ring_size = region->ring_size = region_size() - sizeof *region;
    engine.reader.open_image = open_image;
    region_reader_restart(&engine.reader, region);
    probe_set_region(region);
    return NULL;
}

// A constructor that dlopen runs may fork or start a profiler, so we must not hold our lock here.
static void wait_for_loader(void)
{
    unlock_engine();
    patch_wait_for_loader();
    lock_engine();
}

// If another thread was walking the loader's list at a fork, the child's list is locked for ever.
// So we keep away until it changes, which shows that it is not.
static void patch_new_modules(void)
{
    if (engine.modules_at_fork && engine.modules_at_fork == host_modules_digest())
        return;
    engine.modules_at_fork = 0;
    patch_refresh(wait_for_loader);
}

static void *read_until_replaced(void *serial)
{
    LOCK_ENGINE;
    int64_t searched_ns = clock_monotonic_ns();
    while (engine.thread_serial == (uintptr_t)serial) {
        struct region *region = engine.reader.region;
        region_read(&engine.reader, engine.tallies, false);
        bool is_time_to_search = clock_monotonic_ns() - searched_ns >= FIND_THREADS_EVERY_NS;
        if (is_time_to_search) {
            probe_find_threads();
            searched_ns = clock_monotonic_ns();
        }
        unlock_engine();
        if (is_time_to_search && host_has_ended())
            exit(0); // as the program's last thread would have, but for ours
        struct timespec pause = timespec_of_ns(READ_EVERY_NS);
        SYSTEM(futex, &region->wake, FUTEX_WAIT, 0, &pause);
        lock_engine();
        if (engine.thread_serial == (uintptr_t)serial)
            patch_new_modules();
    }
    return NULL;
}

// Takes everything that has happened so far into the running tallies.
static void catch_up(void)
{
    if (!engine.reader.region)
        return;
    probe_flush();
    region_read(&engine.reader, engine.tallies, false);
    region_settle_cpu(&engine.reader, engine.tallies);
}

// Returns settings fine enough for every subscription. An interval counts only for its own kind.
static struct probe_settings combine_settings(void)
{
    struct probe_settings all = {
        .heap_interval_bytes = INT64_MAX, .lock_interval_ns = INT64_MAX, .use_perf_events = true};
    each_subscription(s)
    {
        const struct probe_settings *one = &s->settings;
        all.kinds |= one->kinds;
        all.hooked_kinds |= one->hooked_kinds;
        all.max_depth = MAX(all.max_depth, one->max_depth);
        all.use_perf_events &= one->use_perf_events;
        if (one->kinds & (PYRO_CPU | PYRO_WALL))
            all.hz = MAX(all.hz, one->hz);
        if (one->kinds & PYRO_HEAP)
            all.heap_interval_bytes = MIN(all.heap_interval_bytes, one->heap_interval_bytes);
        if (one->kinds & PYRO_LOCK)
            all.lock_interval_ns = MIN(all.lock_interval_ns, one->lock_interval_ns);
    }
    // A hook that is under way may still read the interval of a kind that has just been turned off.
    if (!(all.kinds & PYRO_HEAP))
        all.heap_interval_bytes = engine.settings.heap_interval_bytes;
    if (!(all.kinds & PYRO_LOCK))
        all.lock_interval_ns = engine.settings.lock_interval_ns;
    return all;
}

static void each_hook_table(uint32_t kinds, void (*visit)(const struct hook *))
{
    if (kinds & (PYRO_CPU | PYRO_WALL))
        visit(thread_hooks);
    if (kinds & PYRO_HEAP) {
        visit(heap_hooks);
        visit(optional_heap_hooks);
    }
    if (kinds & PYRO_LOCK) {
        visit(lock_hooks);
        visit(optional_lock_hooks);
    }
}

// It drops the lock while it waits for the loader.
static void install_hooks(const struct probe_settings *settings)
{
    uint32_t wanted = (settings->kinds & (PYRO_CPU | PYRO_WALL)) | settings->hooked_kinds;
    uint32_t missing = wanted & ~engine.patched_kinds;
    if (missing) {
        unlock_engine();
        each_hook_table(missing, patch_find_originals);
        lock_engine();
        each_hook_table(missing, patch_add);
        engine.patched_kinds |= missing;
        engine.modules_at_fork = 0;
    }
    patch_new_modules();
}

// Makes the probe and our thread suit the subscriptions, but for ending the thread.
static struct pyro_error *apply_settings(void)
{
    if (!engine.reader.region)
        TRY(make_region());
    if (engine.tallies && !engine.has_thread) {
        TRY(thread_start("pyro-reader", read_until_replaced, (void *)engine.thread_serial,
                         &engine.thread));
        engine.has_thread = true;
    }
    engine.settings = combine_settings();
    int errnum = probe_configure(&engine.settings);
    if (errnum)
        return error_advise(error_errno(errnum, "starting a timer or a thread"),
                            "raise the limits on pending signals and processes (ulimit -i, -u)");
    return NULL;
}

// It drops the lock while it waits.
static void end_thread(void)
{
    pthread_t thread = engine.thread;
    engine.has_thread = false;
    engine.thread_serial++;
    engine.reader.region->wake = 1;
    SYSTEM(futex, &engine.reader.region->wake, FUTEX_WAKE, INT32_MAX);
    unlock_engine();
    struct timespec deadline = timespec_of_ns(clock_wall_ns() + JOIN_TIME_NS);
    if (pthread_timedjoin_np(thread, NULL, &deadline))
        pthread_detach(thread);
    lock_engine();
}

static void remove_subscription(struct subscription *subscription)
{
    struct event_tally **link = &engine.tallies;
    while (*link != &subscription->tally)
        link = &(*link)->next;
    *link = subscription->tally.next;
    subscription->is_running = false;
    subscription->end_ns = clock_wall_ns();
    pyro_error_destroy(apply_settings());
    if (!engine.tallies && engine.has_thread)
        end_thread();
}

static void begin_periods(struct subscription *subscription)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        subscription->start_ns[i] = clock_wall_ns();
}

struct pyro_error *engine_subscribe(struct subscription *subscription)
{
    if (access("/proc/self/maps", R_OK))
        return error_advise(error_errno(errno, "reading /proc/self/maps"), "mount /proc");
    LOCK_ENGINE;
    install_hooks(&subscription->settings);
    catch_up();
    begin_periods(subscription);
    subscription->is_running = true;
    subscription->tally.kinds = subscription->settings.kinds;
    subscription->tally.next = engine.tallies;
    engine.tallies = &subscription->tally;
    struct pyro_error *error = apply_settings();
    if (error)
        remove_subscription(subscription);
    return error;
}

void engine_unsubscribe(struct subscription *subscription)
{
    LOCK_ENGINE;
    if (!subscription->is_running)
        return;
    catch_up();
    if (subscription->settings.kinds & PYRO_HEAP)
        event_tally_live_blocks(&engine.reader, subscription->tally.without_threads,
                                &subscription->live_at_end);
    remove_subscription(subscription);
}

struct pyro_error *engine_report(struct subscription *subscription, const struct kind *kind,
                                 bool reset, struct pyro_profile **out)
{
    LOCK_ENGINE;
    bool is_running = subscription->is_running;
    if (is_running)
        catch_up();
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(event_report_create(kind, &subscription->settings, &profile));
    struct kind_tally *tally = &subscription->tally.of_kind[kind_index(kind)];
    TRY(event_report_add(profile, tally, &engine.reader, &subscription->report));
    if (kind->bit == PYRO_HEAP) {
        AUTO(kind_tally_deinit) struct kind_tally live = {0};
        if (is_running)
            event_tally_live_blocks(&engine.reader, subscription->tally.without_threads, &live);
        TRY(event_report_add(profile, is_running ? &live : &subscription->live_at_end,
                             &engine.reader, &subscription->report));
    }
    int64_t *start_ns = &subscription->start_ns[kind_index(kind)];
    int64_t end_ns = is_running ? clock_wall_ns() : subscription->end_ns;
    profile->time_ns = MIN(*start_ns, end_ns);
    profile->duration_ns = end_ns - profile->time_ns;
    if (reset) {
        kind_tally_deinit(tally);
        *start_ns = end_ns;
    }
    *out = TAKE(profile);
    return NULL;
}

void subscription_deinit(struct subscription *subscription)
{
    engine_unsubscribe(subscription);
    event_tally_deinit(&subscription->tally);
    kind_tally_deinit(&subscription->live_at_end);
}

static void restart_in_child(void)
{
    int saved_errno = errno;
    engine.has_thread = false;
    engine.thread_serial++;
    engine.modules_at_fork = engine.patched_kinds ? host_modules_digest() : 0;
    probe_after_fork();
    if (engine.reader.region) {
        munmap(engine.reader.region, sizeof(struct region) + engine.reader.ring_size);
        region_reader_restart(&engine.reader, NULL);
    }
    each_subscription(s)
    {
        event_tally_deinit(&s->tally);
        begin_periods(s);
    }
    if (engine.tallies)
        pyro_error_destroy(apply_settings());
    unlock_engine();
    errno = saved_errno;
}

// Early, so that an agent's handlers run around ours.
__attribute__((constructor(102))) static void watch_forks(void)
{
    // We allocate under our lock, so fork must take it before the allocator's. That holds if the
    // allocator has registered its handlers first, which it does as it is first used.
    void *volatile block = malloc(1);
    free(block);
    pthread_atfork(lock_engine, unlock_engine, restart_in_child);
}
