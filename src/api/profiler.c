// The public profiler: checked options, and a subscription to the engine.
#include <inttypes.h>

#include "api/sized.h"
#include "base/clock.h"
#include "format/profile_file.h"
#include "inproc/engine.h"
#include "inproc/preload_protocol.h"

enum {
    ALL_FLAGS = PYRO_PROFILER_NO_HOOKS | PYRO_PROFILER_NO_THREADS | PYRO_PROFILER_NO_PERF_EVENTS
};

struct pyro_profiler {
    struct subscription subscription;
    struct arena blocklist;
};

DEFINE_RELEASE(profiler_release, struct pyro_profiler, pyro_profiler_destroy)

static struct pyro_error *check_at_most(const char *name, uint64_t value, uint64_t most)
{
    if (value <= most)
        return NULL;
    return error_new(PYRO_ERROR_INVALID, "%s is %" PRIu64 "; use at most %" PRIu64, name, value,
                     most);
}

static struct pyro_error *read_settings(const struct pyro_profiler_opts *opts,
                                        struct probe_settings *out)
{
    if ((opts->kinds & ~ALL_KINDS) || (opts->flags & ~ALL_FLAGS))
        return error_new(PYRO_ERROR_INVALID,
                         "the profiler's kinds or flags have a bit that version " PYRO_VERSION
                         " does not know");
    TRY(check_at_most("hz", opts->hz, MAX_HZ));
    TRY(check_at_most("max_depth", opts->max_depth, MAX_PROBE_DEPTH));
    TRY(check_at_most("heap_interval_bytes", opts->heap_interval_bytes, MAX_HEAP_INTERVAL));
    TRY(check_at_most("lock_interval_ns", opts->lock_interval_ns, 60 * NS_PER_SEC));
    *out = (struct probe_settings){
        .kinds = opts->kinds ?: PYRO_CPU,
        .hooked_kinds =
            opts->flags & PYRO_PROFILER_NO_HOOKS ? 0 : opts->kinds & (PYRO_HEAP | PYRO_LOCK),
        .hz = opts->hz ?: DEFAULT_HZ,
        .max_depth = opts->max_depth ?: DEFAULT_DEPTH,
        .heap_interval_bytes = opts->heap_interval_bytes ?: DEFAULT_HEAP_INTERVAL,
        .lock_interval_ns = opts->lock_interval_ns ?: DEFAULT_LOCK_INTERVAL_NS,
        // Under `pyrometer exec` a second probe is here, and only timers' ticks can be told apart.
        .use_perf_events =
            !(opts->flags & PYRO_PROFILER_NO_PERF_EVENTS) && !getenv(PRELOAD_VARIABLE),
    };
    return NULL;
}

static struct pyro_error *copy_blocklist(struct pyro_profiler *profiler, const char *const *parts)
{
    size_t count = 0;
    while (parts && parts[count])
        count++;
    const char **copy = arena_array(&profiler->blocklist, const char *, count + 1);
    for (size_t i = 0; copy && i < count; i++)
        if (!(copy[i] = arena_strdup(&profiler->blocklist, parts[i])))
            return error_no_memory();
    profiler->subscription.report.blocklist = copy;
    return copy ? NULL : error_no_memory();
}

struct pyro_error *pyro_profiler_start(const struct pyro_profiler_opts *theirs,
                                       struct pyro_profiler **out)
{
    INSIDE_PROFILER;
    if (!out)
        return error_new(PYRO_ERROR_INVALID, "pyro_profiler_start needs a place for its result");
    struct pyro_profiler_opts opts;
    TRY(SIZED_READ(theirs, &opts, "pyro_profiler_opts"));
    AUTO(profiler_release) struct pyro_profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return error_no_memory();
    struct subscription *subscription = &profiler->subscription;
    TRY(read_settings(&opts, &subscription->settings));
    TRY(copy_blocklist(profiler, opts.blocklist));
    subscription->report.max_depth = subscription->settings.max_depth;
    subscription->tally.without_threads = opts.flags & PYRO_PROFILER_NO_THREADS;
    TRY(engine_subscribe(subscription));
    *out = TAKE(profiler);
    return NULL;
}

struct pyro_error *pyro_profiler_report(struct pyro_profiler *profiler, enum pyro_kind bit,
                                        uint32_t flags, struct pyro_profile **out)
{
    INSIDE_PROFILER;
    const struct kind *kind = kind_of(bit);
    if (!profiler || !out || !kind || (flags & ~(PYRO_REPORT_RESET | PYRO_REPORT_UNRESOLVED)))
        return error_new(
            PYRO_ERROR_INVALID,
            "a report takes a profiler, one kind, known flags and a place for its result");
    if (!(profiler->subscription.settings.kinds & bit))
        return error_new(PYRO_ERROR_INVALID,
                         "this profiler does not take %s profiles; add that to its kinds",
                         kind->name);
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(engine_report(&profiler->subscription, kind, flags & PYRO_REPORT_RESET, &profile));
    if (!(flags & PYRO_REPORT_UNRESOLVED))
        TRY(pyro_profile_resolve(profile));
    *out = TAKE(profile);
    return NULL;
}

void pyro_profiler_stop(struct pyro_profiler *profiler)
{
    if (profiler)
        engine_unsubscribe(&profiler->subscription);
}

void pyro_profiler_destroy(struct pyro_profiler *profiler)
{
    INSIDE_PROFILER;
    if (!profiler)
        return;
    subscription_deinit(&profiler->subscription);
    arena_deinit(&profiler->blocklist);
    free(profiler);
}

static struct pyro_error *write_kind(struct pyro_profiler *profiler, const struct kind *kind,
                                     const char *path)
{
    AUTO(buf_deinit) struct buf name = {0};
    if (profiler->subscription.settings.kinds != kind->bit) {
        TRY(profile_file_name_of_kind(path, kind->name, &name));
        path = buf_str(&name);
    }
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(pyro_profiler_report(profiler, kind->bit, 0, &profile));
    return pyro_profile_write(profile, path, NULL);
}

struct pyro_error *pyro_profiler_finish(struct pyro_profiler *owned, const char *path)
{
    INSIDE_PROFILER;
    AUTO(profiler_release) struct pyro_profiler *profiler = owned;
    if (!profiler || !path)
        return error_new(PYRO_ERROR_INVALID, "pyro_profiler_finish needs a profiler and a path");
    pyro_profiler_stop(profiler);
    each_kind(kind, profiler->subscription.settings.kinds) TRY(write_kind(profiler, kind, path));
    return NULL;
}
