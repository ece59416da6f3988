#include "api/profiler_opts.h"

#include <inttypes.h>

#include "api/sized.h"
#include "base/clock.h"
#include "inproc/engine.h"

enum {
    INTERPRETER_FLAGS = PYRO_PROFILER_GIL_ONLY | PYRO_PROFILER_SUBPROCESSES,
    ALL_FLAGS = PYRO_PROFILER_NO_HOOKS | PYRO_PROFILER_NO_THREADS | PYRO_PROFILER_NO_PERF_EVENTS |
                PYRO_PROFILER_INTERPRETER | INTERPRETER_FLAGS | THREAD_TAG_FLAGS
};

static struct pyro_error *check_at_most(const char *name, uint64_t value, uint64_t most)
{
    if (value <= most)
        return NULL;
    return error_new(PYRO_ERROR_INVALID, "%s is %" PRIu64 "; use at most %" PRIu64, name, value,
                     most);
}

static struct pyro_error *check_target(const struct pyro_profiler_opts *opts)
{
    if (opts->pid < 0 || opts->pid > INT32_MAX)
        return error_new(PYRO_ERROR_INVALID, "%" PRId64 " is no pid; use 0 for this process",
                         opts->pid);
    bool is_interpreter = opts->flags & PYRO_PROFILER_INTERPRETER;
    if (is_interpreter && (opts->kinds & ~(PYRO_CPU | PYRO_WALL)))
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "an interpreter has only CPU and wall profiles; take the other kinds with "
                         "a profiler of their own");
    if (!is_interpreter && (opts->pid || (opts->flags & INTERPRETER_FLAGS)))
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "a pid, PYRO_PROFILER_SUBPROCESSES and PYRO_PROFILER_GIL_ONLY each need "
                         "PYRO_PROFILER_INTERPRETER");
    return NULL;
}

static struct pyro_error *check(const struct pyro_profiler_opts *opts)
{
    if ((opts->kinds & ~ALL_KINDS) || (opts->flags & ~ALL_FLAGS))
        return error_new(PYRO_ERROR_INVALID,
                         "the profiler's kinds or flags have a bit that version " PYRO_VERSION
                         " does not know");
    if ((opts->flags & PYRO_PROFILER_NO_THREADS) && (opts->flags & THREAD_TAG_FLAGS))
        return error_new(PYRO_ERROR_INVALID,
                         "with PYRO_PROFILER_NO_THREADS there are no threads to make tags of");
    TRY(check_at_most("hz", opts->hz, MAX_HZ));
    TRY(check_at_most("max_depth", opts->max_depth, MAX_PROBE_DEPTH));
    TRY(check_at_most("heap_interval_bytes", opts->heap_interval_bytes, MAX_HEAP_INTERVAL));
    TRY(check_at_most("lock_interval_ns", opts->lock_interval_ns, 60 * NS_PER_SEC));
    return check_target(opts);
}

struct pyro_error *kept_profiler_opts_init(struct kept_profiler_opts *kept,
                                           const struct pyro_profiler_opts *opts)
{
    TRY(SIZED_READ(opts, &kept->opts, "pyro_profiler_opts"));
    TRY(check(&kept->opts));
    const char *const *theirs = kept->opts.blocklist;
    size_t count = 0;
    while (theirs && theirs[count])
        count++;
    const char **ours = arena_array(&kept->blocklist, const char *, count + 1);
    for (size_t i = 0; ours && i < count; i++)
        if (!(ours[i] = arena_strdup(&kept->blocklist, theirs[i])))
            return error_no_memory();
    kept->opts.blocklist = ours;
    return ours ? NULL : error_no_memory();
}

void kept_profiler_opts_deinit(struct kept_profiler_opts *kept)
{
    arena_deinit(&kept->blocklist);
}
