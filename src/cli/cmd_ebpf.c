// ebpf: profiles a whole machine or a cgroup, and uploads each process as its own service.
#include <string.h>

#include "cli/command.h"
#include "cli/ebpf_settings.h"
#include "cli/session.h"
#include "observe/cpu_events.h"

// In the order of their making.
struct run {
    struct ebpf_settings settings;
    struct buf cgroup, subject;
    struct tags tags;
    struct session session;
    struct labeller *labeller;
    struct jit *jit;
    struct observer *observer;
    struct pyro_agent *agent;
};

static void run_deinit(struct run *run)
{
    agent_destroy(run->agent);
    observer_destroy(run->observer);
    jit_destroy(run->jit);
    labeller_destroy(run->labeller);
    session_deinit(&run->session);
    tags_deinit(&run->tags);
    buf_deinit(&run->subject);
    buf_deinit(&run->cgroup);
    ebpf_settings_deinit(&run->settings);
}

static struct pyro_error *choose_target(struct run *run, struct target *out)
{
    const struct ebpf_settings *settings = &run->settings;
    pid_t pid = (pid_t)settings->profiler.pid;
    if (settings->cgroup) {
        TRY(error_wrap(cgroup_find(settings->cgroup, &run->cgroup), "--cgroup"));
        *out = (struct target){.kind = SCOPE_CGROUP, .cgroup = buf_str(&run->cgroup)};
        buf_puts(&run->subject, out->cgroup);
    } else if (pid > 0) {
        *out = (struct target){pid, .with_subprocesses = settings->profiler.detect_subprocesses};
        buf_printf(&run->subject, "process %d", pid);
    } else {
        *out = (struct target){.kind = SCOPE_MACHINE};
        buf_puts(&run->subject, "the whole machine");
    }
    return NULL;
}

static struct pyro_error *choose_mode(const struct session_flags *flags,
                                      struct observer_options *out)
{
    enum mode mode;
    TRY(session_mode(flags, &mode));
    TRY(error_wrap(kinds_parse(flags->profile, PYRO_CPU | PYRO_WALL | KIND_OFF_CPU, &out->kinds),
                   "--profile"));
    if (mode > MODE_PERF)
        return error_new(PYRO_ERROR_INVALID, "--mode must be auto, bpf or perf here");
    if (mode == MODE_PERF && out->kinds != PYRO_CPU)
        return error_new(PYRO_ERROR_INVALID, "only BPF mode gives wall and offcpu profiles here");
    out->mode = mode == MODE_PERF                            ? OBSERVER_PERF
                : mode == MODE_BPF || out->kinds != PYRO_CPU ? OBSERVER_BPF
                                                             : OBSERVER_BEST;
    return NULL;
}

// The kernel tells us ids as our own PID namespace has them, and we look them up in /proc.
static struct pyro_error *check_namespace(const struct target *target, const struct log *log)
{
    char own[16] = "";
    if (readlink("/proc/self", own, sizeof own - 1) < 0 || strtol(own, NULL, 10) != getpid())
        return error_new(PYRO_ERROR_UNSUPPORTED,
                         "/proc is not that of our PID namespace; mount one that is");
    if (target->kind != SCOPE_THREAD && procfs_inner_pid_namespace())
        log_warn(log, "processes outside our PID namespace will have no names and only kernel "
                      "frames; run with hostPID: true, or --pid=host");
    return NULL;
}

static struct pyro_error *plan(struct run *run, const struct log *log, struct observer_options *out)
{
    const struct session_flags *flags = &run->settings.profiler;
    *out = (struct observer_options){
        .hz = (uint32_t)flags->sample_rate,
        .stack_limit = (uint32_t)flags->max_stack_kib * 1024,
        .cached_modules = (uint32_t)flags->symbol_cache_size,
        .naming_time_ns =
            MIN(flags->naming_time_ns, MAX(run->settings.upload.interval_ns / 2, NS_PER_SEC)),
        .with_threads = flags->threads,
        .with_interpreters = !flags->native_only,
        .only_lock_holder = flags->gil_only,
        .log = log,
    };
    TRY(choose_mode(flags, out));
    TRY(choose_target(run, &out->target));
    TRY(check_namespace(&out->target, log));
    TRY(session_await(&run->session, (pid_t)flags->pid));
    return error_wrap(memory_plan_make((size_t)run->settings.max_memory_mib << 20, &out->memory),
                      "--max-memory-mib");
}

static struct pyro_error *start(struct run *run, const struct log *log)
{
    struct ebpf_settings *settings = &run->settings;
    const char *name = settings->upload.application_name;
    struct observer_options options;
    memory_plan_prepare();
    TRY(plan(run, log, &options));
    TRY(upload_flags_tags(&settings->upload, session_spy_name(&settings->profiler), SERVICE_UNKNOWN,
                          &run->tags));
    TRY(upload_flags_agent(&settings->upload, &run->tags, log, &run->agent));
    settings->labels.service = name && *name ? tags_get(&run->tags, LABEL_SERVICE) : NULL;
    TRY(labeller_create(&settings->labels, &run->labeller));
    options.labeller = run->labeller;
    struct jit_options jit = {
        .may_attach = settings->attach, .memory_limit = options.memory.generated_names, .log = log};
    TRY(jit_create(&jit, &run->jit));
    options.jit = run->jit;
    TRY(error_wrap(observer_create(&options, &run->observer), "cannot profile %s",
                   buf_str(&run->subject)));
    each_kind(kind, options.kinds)
    {
        struct pyro_backend backend = observer_backend(run->observer, kind);
        TRY(agent_add_backend(run->agent, &backend));
    }
    TRY(agent_start(run->agent));
    memory_plan_enforce(&options.memory);
    log_info(log, "profiling %s to %s, in %s", buf_str(&run->subject), agent_url(run->agent),
             observer_describe(run->observer));
    return NULL;
}

static struct pyro_error *run_ebpf(char **argv, int *status)
{
    (void)status;
    AUTO(arguments_deinit) struct arguments arguments = {0};
    AUTO(run_deinit) struct run run = {0};
    TRY(ebpf_settings_read(argv, &arguments, &run.settings));
    if (arguments.helped)
        return NULL;
    TRY(start(&run, &arguments.log));
    session_wait(&run.session, -1);
    return NULL;
}
COMMAND(run_ebpf, "ebpf", "Upload the profiles of every process of a machine or a cgroup");
