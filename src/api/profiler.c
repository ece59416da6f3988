// The public profiler: checked options, and a subscription to the engine or an interpreter's
// poller.
#include "api/interpreter_profiler.h"
#include "api/profiler_opts.h"
#include "api/threads_as_tags.h"
#include "format/profile_file.h"
#include "inproc/engine.h"
#include "inproc/preload_protocol.h"

struct pyro_profiler {
    struct subscription subscription;
    struct interpreter_profiler *interpreter; // if it is there, the subscription is never made
    struct kept_profiler_opts kept;
};

DEFINE_RELEASE(profiler_release, struct pyro_profiler, pyro_profiler_destroy)

static struct probe_settings settings_of(const struct pyro_profiler_opts *opts)
{
    return (struct probe_settings){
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
}

static struct pyro_error *start_interpreter(struct pyro_profiler *profiler)
{
    const struct probe_settings *settings = &profiler->subscription.settings;
    struct pyro_profiler_opts opts = profiler->kept.opts;
    opts.kinds = settings->kinds;
    opts.hz = settings->hz;
    opts.max_depth = settings->max_depth;
    return interpreter_profiler_start(&opts, &profiler->interpreter);
}

struct pyro_error *pyro_profiler_start(const struct pyro_profiler_opts *theirs,
                                       struct pyro_profiler **out)
{
    INSIDE_PROFILER;
    if (!out)
        return error_new(PYRO_ERROR_INVALID, "pyro_profiler_start needs a place for its result");
    AUTO(profiler_release) struct pyro_profiler *profiler = calloc(1, sizeof *profiler);
    if (!profiler)
        return error_no_memory();
    struct subscription *subscription = &profiler->subscription;
    TRY(kept_profiler_opts_init(&profiler->kept, theirs));
    const struct pyro_profiler_opts *opts = &profiler->kept.opts;
    subscription->settings = settings_of(opts);
    subscription->report.blocklist = opts->blocklist;
    subscription->report.max_depth = subscription->settings.max_depth;
    subscription->tally.without_threads = opts->flags & PYRO_PROFILER_NO_THREADS;
    TRY(opts->flags & PYRO_PROFILER_INTERPRETER ? start_interpreter(profiler)
                                                : engine_subscribe(subscription));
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
    bool reset = flags & PYRO_REPORT_RESET;
    TRY(profiler->interpreter
            ? interpreter_profiler_report(profiler->interpreter, bit, reset, &profile)
            : engine_report(&profiler->subscription, kind, reset, &profile));
    if (!profiler->interpreter && !(flags & PYRO_REPORT_UNRESOLVED))
        TRY(pyro_profile_resolve(profile));
    TRY(threads_as_tags(profile, profiler->kept.opts.flags));
    *out = TAKE(profile);
    return NULL;
}

void pyro_profiler_stop(struct pyro_profiler *profiler)
{
    if (profiler && profiler->interpreter)
        interpreter_profiler_stop(profiler->interpreter);
    else if (profiler)
        engine_unsubscribe(&profiler->subscription);
}

void pyro_profiler_destroy(struct pyro_profiler *profiler)
{
    INSIDE_PROFILER;
    if (!profiler)
        return;
    interpreter_profiler_destroy(profiler->interpreter);
    subscription_deinit(&profiler->subscription);
    kept_profiler_opts_deinit(&profiler->kept);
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
