#include "runtime/jit/findings.h"

#include "base/clock.h"
#include "base/procfs.h"
#include "runtime/jit/asking.h"
#include "runtime/jit/jvm.h"
#include "runtime/jit/node.h"
#include "runtime/jit/recognise.h"

enum finding {
    LACKS_NAMES,
    LACKS_CALLERS,
    FINDING_COUNT
};

#define JVM_MAP_FLAGS "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"

// `would_be_asked` is for a process of which nothing has been asked yet.
static struct pyro_error *find_lack_of_names(const struct jit_code *code, bool would_be_asked)
{
    bool may_attach = code->shared->options.may_attach;
    if (code->has_map || (would_be_asked && code->runtime != JIT_NODE && !code->refusal))
        return NULL;
    if (code->runtime == JIT_NODE)
        return error_new(PYRO_ERROR_NOT_FOUND,
                         "its JavaScript functions have no names; start it with " NODE_FLAGS
                         ", and let it write to /tmp");
    const char *reason = code->refusal ? pyro_error_message(code->refusal)
                         : may_attach  ? "it left no map in /tmp"
                                       : "it has not been asked for them";
    const char *remedy = code->runtime == JIT_DOTNET ? "start it with DOTNET_PerfMapEnabled=1"
                         : code->refusal             ? "let it accept attaching, as jcmd needs too"
                                                     : "start it with " JVM_MAP_FLAGS;
    return error_new(PYRO_ERROR_NOT_FOUND, "its compiled methods have no names, as %s; %s%s",
                     reason, may_attach ? "" : "pass --attach, or ", remedy);
}

static struct pyro_error *find_lack_of_callers(const struct jit_code *code)
{
    const struct jit_target *target = &code->target;
    if (code->runtime == JIT_NODE && code->has_map && node_hides_interpreted(target))
        return error_new(PYRO_ERROR_UNSUPPORTED, "its interpreted functions have no names; start "
                                                 "it with " NODE_INTERPRETER_FLAG);
    if (code->runtime != JIT_JVM)
        return NULL;
    bool is_lost = code->jvm.vm.is_loaded
                       ? code->jvm.loses_callers
                       : jit_target_state(target) && !jvm_keeps_callers(target, &code->jvm.vm);
    return is_lost
               ? error_new(PYRO_ERROR_UNSUPPORTED,
                           "some of its compiled methods will lack their callers; start it with "
                           "-XX:+PreserveFramePointer")
               : NULL;
}

void findings_tell(struct jit_code *code)
{
    pthread_mutex_lock(&code->lock);
    for (enum finding kind = 0; code->runtime && kind < FINDING_COUNT; kind++) {
        unsigned bit = 1u << (code->runtime * FINDING_COUNT + kind);
        if (code->shared->told & bit)
            continue;
        AUTO(error_release)
        struct pyro_error *finding =
            kind == LACKS_NAMES ? find_lack_of_names(code, false) : find_lack_of_callers(code);
        if (finding && !(atomic_fetch_or(&code->shared->told, bit) & bit))
            log_warn(code->shared->options.log, "%s process %d: %s",
                     jit_runtime_name(code->runtime), code->target.pid,
                     pyro_error_message(finding));
    }
    pthread_mutex_unlock(&code->lock);
}

static void notice(void *code, const struct mapped_region *region)
{
    jit_code_notice(code, region);
}

void jit_diagnose(pid_t pid, struct jit_diagnosis *out)
{
    *out = (struct jit_diagnosis){0};
    struct jit_shared shared = {{.may_attach = true}, clock_wall_ns(), -1, -1};
    struct jit_code *code = jit_code_create(&shared, pid);
    if (code)
        pyro_error_destroy(procfs_regions(pid, notice, code));
    if (code && code->runtime) {
        out->runtime = jit_runtime_name(code->runtime);
        code->refusal = asking_check(code);
        out->needs_asking = code->runtime == JIT_JVM || !code->has_map;
        struct pyro_error *findings[] = {find_lack_of_names(code, true),
                                         find_lack_of_callers(code)};
        for (size_t i = 0; i < ARRAY_LEN(findings); i++)
            if (findings[i])
                out->findings[out->count++] = findings[i];
    }
    jit_code_destroy(code);
}

void jit_diagnosis_deinit(struct jit_diagnosis *diagnosis)
{
    while (diagnosis->count)
        pyro_error_destroy(diagnosis->findings[--diagnosis->count]);
}
