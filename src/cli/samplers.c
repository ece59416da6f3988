#include "cli/samplers.h"

#include "observe/preload_file.h"
#include "observe/preload_java.h"
#include "profile/merge.h"

enum {
    TIMED_KINDS = PYRO_CPU | PYRO_WALL
};

static struct pyro_error *share_out_kinds(struct samplers *samplers, bool starts_program)
{
    enum mode mode = samplers->mode;
    uint32_t kinds = samplers->kinds;
    if ((kinds & KIND_OFF_CPU) && mode != MODE_BPF)
        return error_new(PYRO_ERROR_INVALID, "only BPF mode gives an offcpu profile");
    if (!starts_program && (mode == MODE_PRELOAD || (kinds & (PYRO_HEAP | PYRO_LOCK))))
        return error_new(PYRO_ERROR_INVALID,
                         "preload mode, and so heap and lock profiles, cannot join a running "
                         "process; start the program with exec or record");
    if (mode == MODE_MEMORY && samplers->flags->native_only)
        return error_new(PYRO_ERROR_INVALID, "memory mode has no native frames for --native-only");
    samplers->observed_kinds = kinds & (mode == MODE_BPF    ? TIMED_KINDS | KIND_OFF_CPU
                                        : mode == MODE_PERF ? PYRO_CPU
                                                            : 0);
    if (mode != MODE_BPF && !samplers->flags->native_only)
        samplers->polled_kinds = kinds & TIMED_KINDS;
    uint32_t left = kinds & ~samplers->observed_kinds;
    if (starts_program)
        samplers->preloaded_kinds = mode == MODE_MEMORY ? left & ~TIMED_KINDS : left;
    else if (left & ~samplers->polled_kinds)
        return error_new(PYRO_ERROR_INVALID, "the wall time of a running process needs BPF mode");
    return NULL;
}

static struct pyro_error *start_preload(struct samplers *samplers, const char *program)
{
    const struct session_flags *flags = samplers->flags;
    struct preload_options options = {
        .kinds = samplers->preloaded_kinds,
        .hz = (uint32_t)flags->sample_rate,
        .heap_interval_bytes = (uint64_t)flags->heap_interval_bytes,
        .with_subprocesses = flags->detect_subprocesses,
        .cached_modules = (uint32_t)flags->symbol_cache_size,
        .naming_time_ns = flags->naming_time_ns,
        .with_threads = flags->threads,
        .jit = samplers->jit,
        .log = samplers->log,
    };
    TRY(preload_check_program(program));
    TRY(preload_host_create(&options, &samplers->preload));
    for (char *const *variable = preload_host_variables(samplers->preload); *variable; variable++)
        if (!vec_push(&samplers->variables, *variable))
            return error_no_memory();
    return NULL;
}

struct pyro_error *samplers_prepare(struct samplers *samplers, char *const *argv)
{
    TRY(share_out_kinds(samplers, argv != NULL));
    if (samplers->preloaded_kinds || samplers->observed_kinds) {
        struct jit_options options = {.may_attach = true, .is_started = argv, .log = samplers->log};
        TRY(jit_create(&options, &samplers->jit));
    }
    if (!argv)
        return NULL;
    if (samplers->preloaded_kinds)
        TRY(start_preload(samplers, argv[0]));
    if (samplers->jit) {
        TRY(jit_add_variables(argv, &samplers->text, &samplers->variables));
        TRY(preload_java_add(argv, &samplers->text, &samplers->variables));
    }
    return vec_push(&samplers->variables, NULL) ? NULL : error_no_memory();
}

static struct pyro_error *start_poller(struct samplers *samplers, pid_t pid, bool is_held)
{
    const struct session_flags *flags = samplers->flags;
    bool is_needed =
        samplers->polled_kinds & ~samplers->observed_kinds & ~samplers->preloaded_kinds;
    struct poller_options options = {
        .pid = pid,
        .with_subprocesses = flags->detect_subprocesses,
        .is_patient = is_held || !is_needed,
        .shared_kinds = samplers->observed_kinds | samplers->preloaded_kinds,
        .kinds = samplers->polled_kinds,
        .hz = (uint32_t)flags->sample_rate,
        .only_lock_holder = flags->gil_only,
        .with_threads = flags->threads,
        .with_process_name = true,
        .log = samplers->log,
    };
    struct pyro_error *error = poller_create(&options, &samplers->poller);
    if (is_needed)
        return error;
    log_failure(samplers->log, LOG_LEVEL_DEBUG, error);
    return NULL;
}

static struct pyro_error *start_observer(struct samplers *samplers, pid_t pid, bool is_held)
{
    const struct session_flags *flags = samplers->flags;
    struct observer_options options = {
        .target = {.pid = pid,
                   .awaits_exec = is_held,
                   .with_subprocesses = flags->detect_subprocesses},
        .mode = samplers->mode == MODE_BPF ? OBSERVER_BPF : OBSERVER_PERF,
        .kinds = samplers->observed_kinds,
        .hz = (uint32_t)flags->sample_rate,
        .stack_limit = (uint32_t)flags->max_stack_kib * 1024,
        .cached_modules = (uint32_t)flags->symbol_cache_size,
        .naming_time_ns = flags->naming_time_ns,
        .with_threads = flags->threads,
        .with_interpreters = !flags->native_only,
        .only_lock_holder = flags->gil_only,
        .jit = samplers->jit,
        .poller = samplers->poller,
        .log = samplers->log,
    };
    struct pyro_error *error = observer_create(&options, &samplers->observer);
    samplers->was_refused = error != NULL;
    return error;
}

struct pyro_error *samplers_attach(struct samplers *samplers, pid_t pid, bool is_held)
{
    if (samplers->polled_kinds)
        TRY(start_poller(samplers, pid, is_held));
    if (samplers->preload && samplers->poller)
        preload_host_defer_to(samplers->preload, samplers->poller);
    return samplers->observed_kinds ? start_observer(samplers, pid, is_held) : NULL;
}

void samplers_describe(const struct samplers *samplers, struct buf *out)
{
    bool only_preload = !samplers->observer && (samplers->mode != MODE_MEMORY || !samplers->poller);
    buf_puts(out, samplers->observer                  ? observer_describe(samplers->observer)
                  : only_preload && samplers->preload ? "preload mode"
                                                      : "memory mode");
    if (samplers->preload && !only_preload)
        buf_puts(out, ", with the preload library");
}

static struct pyro_error *collect(void *context, struct pyro_profile **out)
{
    const struct source *source = context;
    AUTO(profile_release) struct pyro_profile *native = NULL;
    AUTO(profile_release) struct pyro_profile *polled = NULL;
    if (source->poller)
        TRY(poller_collect(source->poller, source->kind, &polled));
    if (source->native.collect)
        TRY(source->native.collect(source->native.context, &native));
    if (native && polled)
        TRY(profile_merge(native, polled));
    *out = native ? TAKE(native) : TAKE(polled);
    return NULL;
}

static void stop(void *context)
{
    const struct source *source = context;
    if (source->poller)
        poller_stop(source->poller);
    if (source->native.stop)
        source->native.stop(source->native.context);
}

struct pyro_backend samplers_backend(struct samplers *samplers, const struct kind *kind)
{
    struct source *source = &samplers->sources[kind_index(kind)];
    *source = (struct source){.kind = kind->bit};
    if (kind->bit & samplers->polled_kinds)
        source->poller = samplers->poller;
    if (kind->bit & samplers->observed_kinds)
        source->native = observer_backend(samplers->observer, kind);
    else if (kind->bit & samplers->preloaded_kinds)
        source->native = preload_host_backend(samplers->preload, kind);
    return *PYRO_BACKEND(.name = kind->server_name, .context = source, .collect = collect,
                         .stop = stop);
}

uint64_t samplers_sample_count(const struct samplers *samplers)
{
    return (samplers->observer ? observer_sample_count(samplers->observer) : 0) +
           (samplers->preload ? preload_host_sample_count(samplers->preload) : 0) +
           (samplers->poller ? poller_sample_count(samplers->poller) : 0);
}

void samplers_deinit(struct samplers *samplers)
{
    observer_destroy(samplers->observer);
    preload_host_destroy(samplers->preload);
    poller_destroy(samplers->poller); // last, as the others ask it what it covers
    jit_destroy(samplers->jit);
    vec_deinit(&samplers->variables);
    arena_deinit(&samplers->text);
    *samplers = (struct samplers){0};
}
