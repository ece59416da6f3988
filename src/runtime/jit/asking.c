#include "runtime/jit/asking.h"

#include "base/clock.h"
#include "base/procfs.h"
#include "runtime/jit/dotnet.h"
#include "runtime/jit/findings.h"
#include "runtime/jit/jvm.h"
#include "runtime/jit/recognise.h"

enum {
    REST_FACTOR = 50 // between collections, a process spends at most one part in so many on us
};
#define PATIENCE_NS (3 * NS_PER_SEC)
#define UNDO_PATIENCE_NS NS_PER_SEC
#define FIRST_PAUSE_NS (200 * NS_PER_MS)
#define LAST_JVM_PAUSE_NS (10 * NS_PER_SEC)
#define LAST_DOTNET_PAUSE_NS (3600 * NS_PER_SEC)
#define JVM_MAP_LIFE_MS 5000

// What asking needs of the code, so that samples are not held up while it waits.
struct view {
    enum jit_runtime runtime;
    struct hotspot vm;
    bool has_map, has_others_map;
    int64_t jvm_map_ms;
};

static struct view look(struct jit_code *code)
{
    pthread_mutex_lock(&code->lock);
    jit_code_look(code);
    struct view view = {code->runtime, code->jvm.vm, code->has_map,
                        !code->owns_maps && jit_code_has_file(code, MAP_PERF), code->jvm.map_ms};
    pthread_mutex_unlock(&code->lock);
    return view;
}

static struct pyro_error *check_dotnet(const struct jit_target *target)
{
    const char *setting = dotnet_setting(target, "PerfMapEnabled");
    return setting ? error_new(PYRO_ERROR_UNSUPPORTED, "it has DOTNET_PerfMapEnabled=%s", setting)
                   : dotnet_check_port(target);
}

struct pyro_error *asking_check(struct jit_code *code)
{
    struct view view = look(code);
    return view.runtime == JIT_JVM      ? jvm_check_attach(&code->target, &view.vm)
           : view.runtime == JIT_DOTNET ? check_dotnet(&code->target)
                                        : NULL;
}

static void claim_maps(struct jit_code *code, const struct view *view)
{
    pthread_mutex_lock(&code->lock);
    code->owns_maps |= !view->has_others_map;
    pthread_mutex_unlock(&code->lock);
}

static void note_if_dump(void *is_writing, const struct mapped_region *region)
{
    *(bool *)is_writing |= jit_is_dump(region);
}

static struct pyro_error *ask_dotnet(struct jit_code *code, const struct view *view,
                                     int64_t deadline_ns)
{
    bool is_writing = false;
    TRY(procfs_regions(code->target.pid, note_if_dump, &is_writing));
    if (is_writing || view->has_others_map)
        return NULL;
    TRY(check_dotnet(&code->target));
    if (code->has_started_maps)
        TRY(dotnet_stop_maps(&code->target, deadline_ns));
    claim_maps(code, view);
    pthread_mutex_lock(&code->lock);
    jit_code_drop_maps(code);
    pthread_mutex_unlock(&code->lock);
    code->has_started_maps = true; // also if it answers late
    return dotnet_start_maps(&code->target, deadline_ns);
}

// The caller holds `asking_lock`.
static void ask(struct jit_code *code, const struct view *view, int64_t deadline_ns)
{
    int64_t start_ns = clock_monotonic_ns();
    bool is_jvm = view->runtime == JIT_JVM;
    bool was_refused = code->refusal && pyro_error_code(code->refusal) == PYRO_ERROR_UNSUPPORTED;
    code->lacks_names = false;
    if (!code->shared->options.may_attach || (!is_jvm && view->runtime != JIT_DOTNET) ||
        (is_jvm && was_refused) || start_ns >= deadline_ns || !jit_target_state(&code->target))
        return;
    if (is_jvm)
        claim_maps(code, view);
    pyro_error_destroy(code->refusal);
    code->refusal = is_jvm ? jvm_write_map(&code->target, &view->vm, deadline_ns)
                           : ask_dotnet(code, view, deadline_ns);
    int64_t end_ns = clock_monotonic_ns();
    code->ask_pause_ns = MIN(MAX(2 * code->ask_pause_ns, FIRST_PAUSE_NS),
                             is_jvm ? LAST_JVM_PAUSE_NS : LAST_DOTNET_PAUSE_NS);
    code->next_ask_ns = end_ns + MAX(code->ask_pause_ns, REST_FACTOR * (end_ns - start_ns));
    look(code);
}

int64_t asking_tend(struct jit_code *code, int64_t now_ns)
{
    if (!code->lacks_names)
        return INT64_MAX;
    pthread_mutex_lock(&code->asking_lock);
    if (now_ns >= code->next_ask_ns) {
        struct view view = look(code);
        ask(code, &view, now_ns + PATIENCE_NS);
    }
    int64_t next_ns = code->lacks_names ? code->next_ask_ns : INT64_MAX;
    pthread_mutex_unlock(&code->asking_lock);
    return next_ns;
}

void asking_refresh(struct jit_code *code, int64_t deadline_ns)
{
    if (atomic_exchange(&code->refreshed_for_ns, deadline_ns) == deadline_ns)
        return;
    int64_t now_ns = clock_monotonic_ns();
    int64_t patience_ns = MIN(deadline_ns - now_ns, PATIENCE_NS);
    struct timespec until = timespec_of_ns(clock_wall_ns() + patience_ns);
    bool may_ask = !pthread_mutex_timedlock(&code->asking_lock, &until);
    struct view view = look(code);
    if (!may_ask)
        return;
    bool is_due = view.runtime == JIT_JVM
                      ? code->lacks_names || now_ns / NS_PER_MS - view.jvm_map_ms > JVM_MAP_LIFE_MS
                      : !view.has_map;
    if (is_due)
        ask(code, &view, now_ns + patience_ns);
    findings_tell(code);
    pthread_mutex_unlock(&code->asking_lock);
}

void asking_undo(struct jit_code *code)
{
    if (code->has_started_maps && jit_target_state(&code->target))
        log_failure(
            code->shared->options.log, LOG_LEVEL_DEBUG,
            error_wrap(dotnet_stop_maps(&code->target, clock_monotonic_ns() + UNDO_PATIENCE_NS),
                       "stopping the maps of process %d", code->target.pid));
}
