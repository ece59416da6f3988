// Our own profiler as a backend. It drives the profiler by its public functions alone.
#include "api/profiler_opts.h"
#include "api/sized.h"
#include "base/thread.h"
#include "inproc/kinds.h"

struct profiler_backend {
    struct kept_profiler_opts kept; // with one kind
    struct pyro_profiler *profiler;
    bool has_stopped;
};

static struct pyro_error *start(void *context)
{
    struct profiler_backend *backend = context;
    pyro_profiler_destroy(TAKE(backend->profiler)); // left over if a fork cut a stop short
    backend->has_stopped = false;
    return pyro_profiler_start(&backend->kept.opts, &backend->profiler);
}

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    struct profiler_backend *backend = context;
    struct pyro_error *error =
        pyro_profiler_report(backend->profiler, backend->kept.opts.kinds, PYRO_REPORT_RESET, out);
    if (backend->has_stopped)
        pyro_profiler_destroy(TAKE(backend->profiler));
    return error;
}

static void stop(void *context)
{
    struct profiler_backend *backend = context;
    pyro_profiler_stop(backend->profiler);
    backend->has_stopped = true;
}

static void destroy(void *context)
{
    INSIDE_PROFILER;
    struct profiler_backend *backend = context;
    if (!backend)
        return;
    pyro_profiler_destroy(backend->profiler);
    kept_profiler_opts_deinit(&backend->kept);
    free(backend);
}

DEFINE_RELEASE(profiler_backend_release, struct profiler_backend, destroy)

struct pyro_error *pyro_backend_of_profiler(enum pyro_kind kind,
                                            const struct pyro_profiler_opts *opts,
                                            struct pyro_backend *backend)
{
    INSIDE_PROFILER;
    AUTO(profiler_backend_release) struct profiler_backend *context = calloc(1, sizeof *context);
    if (!context)
        return error_no_memory();
    TRY(kept_profiler_opts_init(&context->kept, opts));
    if (!kind_of(kind))
        return error_new(PYRO_ERROR_INVALID, "a backend profiles one kind, such as PYRO_CPU");
    context->kept.opts.kinds = kind;
    struct pyro_backend ours = {.name = kind_of(kind)->server_name,
                                .context = context,
                                .start = start,
                                .collect = collect,
                                .stop = stop,
                                .destroy = destroy};
    TRY(SIZED_WRITE(&ours, backend, "pyro_backend"));
    context = NULL;
    return NULL;
}
