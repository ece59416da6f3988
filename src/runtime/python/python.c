#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "runtime/python/lines.h"
#include "runtime/python/objects.h"

enum {
    MAX_TRIED_THREADS = 8,
    MAX_TRIED_STEPS = 64,
};

// It is the layout rather than bad luck when this many tries fail in a row, and the process has run
// meanwhile: one that is not running may stand halfway through a change.
enum {
    MAX_FAILURES = 16
};
static const int64_t MAX_FAILING_CPU_NS = 50 * NS_PER_MS;

static void plan(struct runtime *runtime)
{
    const struct python_engine *python = python_engine(runtime);
    const struct python_stack_layout *at = &python->layout.stack;
    struct python_plan *out = &runtime->plan.python;
    uint64_t base = runtime->bias + python->runtime_vaddr;
    runtime->plan.language = LANGUAGE_PYTHON;
    *out = python->plan;
    out->interpreters = base + at->runtime.interpreters;
    out->gil_holder = at->runtime.gil_holder ? base + at->runtime.gil_holder : 0;
    out->code_type = python->code_type_vaddr ? runtime->bias + python->code_type_vaddr : 0;
    if (!runtime->own)
        runtime->own = calloc(1, sizeof(struct python_process));
}

/** Walks to a thread's first frame, and reads its names. */
static enum fitness try_thread(struct runtime *runtime, uint64_t thread)
{
    // A program that embeds the library can hold its own copy of the type, which then is the one.
    struct python_plan *plan = &runtime->plan.python, unchecked = *plan;
    unchecked.code_type = 0;
    struct walk walk = {.thread = thread, .memory = (uintptr_t)runtime->memory};
    enum walk_result result = python_begin(&unchecked, &walk);
    for (int step = 0; step < MAX_TRIED_STEPS && result != WALK_BROKEN; step++) {
        struct runtime_frame frame = {0};
        result = python_step(&unchecked, &walk, &frame);
        if (result == WALK_END)
            return FITNESS_UNKNOWN;
        if (result != WALK_FOUND || frame.flags & RUNTIME_FRAME_IS_HIDDEN)
            continue;
        uint64_t type = python_type_of(runtime, frame.code);
        if (!python_type_is_named(runtime, type, "code"))
            break;
        plan->code_type = type;
        AUTO(arena_deinit) struct arena arena = {0};
        struct code_names names;
        return python_describe(runtime, &frame, &arena, &names) ? FITNESS_GOOD : FITNESS_BAD;
    }
    return FITNESS_BAD;
}

static bool keeps_failing(const struct runtime *runtime, bool has_failed)
{
    struct python_process *process = runtime->own;
    struct timespec used;
    clockid_t clock;
    if (!process)
        return false;
    if (!has_failed || clock_getcpuclockid(runtime->pid, &clock) || clock_gettime(clock, &used)) {
        process->failures = 0;
        return false;
    }
    int64_t cpu_ns = used.tv_sec * NS_PER_SEC + used.tv_nsec;
    if (!process->failures++)
        process->first_failure_cpu_ns = cpu_ns;
    return process->failures >= MAX_FAILURES &&
           cpu_ns - process->first_failure_cpu_ns >= MAX_FAILING_CPU_NS;
}

static enum fitness validate(struct runtime *runtime)
{
    if (!remote_word(runtime->memory, runtime->plan.python.interpreters))
        return FITNESS_UNKNOWN;
    AUTO(vec_deinit) runtime_threads threads = {0};
    bool has_failed = !python_list_threads(runtime, false, &threads) || !threads.len;
    for (size_t index = 0, tried = 0; index < threads.len && tried < MAX_TRIED_THREADS; index++) {
        enum fitness fitness = try_thread(runtime, threads.items[index].address);
        if (fitness == FITNESS_GOOD)
            return fitness;
        tried += fitness == FITNESS_BAD;
        has_failed |= fitness == FITNESS_BAD;
    }
    return keeps_failing(runtime, has_failed) ? FITNESS_BAD : FITNESS_UNKNOWN;
}

static uint32_t find_line(struct runtime *runtime, const struct code_names *names,
                          const struct runtime_frame *frame)
{
    (void)runtime;
    return python_lines_find(names->lines, frame->position);
}

static bool is_plumbing(const char *function)
{
    // Without any leading underscores, and whatever follows.
    static const char *const starts[] = {
        // The loop, and the ways into it.
        "PyEval_Eval",
        "PyEval_Vector",
        "PyEval_Frame",
        "PyEval_MakeFrame",
        "PyEvalFrame",
        "PyFrame_",
        "TAIL_CALL_",
        "PyFunction_Vectorcall",
        "function_code_fastcall",
        // Calls of any callable.
        "PyObject_Call",
        "PyObject_Vectorcall",
        "PyObject_FastCall",
        "PyObject_MakeTpCall",
        "PyVectorcall_Call",
        "PyCFunction_Call",
        "Py_VectorCall",
        "Py_BuiltinCall",
        "PyCallMethodDescriptor",
        "Py_CallBuiltinClass",
        "call_function",
        "do_call_core",
        "trace_call_function",
        "object_vacall",
        "callmethod",
        "cfunction_call",
        "cfunction_vectorcall",
        "method_vectorcall",
        "vectorcall_",
        "wrapperdescr_",
        "slot_tp_",
        "type_call",
        "partial_call",
        "partial_vectorcall",
        // Generators and coroutines.
        "gen_send",
        "gen_iternext",
        "PyGen_Send",
        "PyGen_am_send",
        "PyIter_Send",
        // What lies under a program's or a thread's first frame.
        "Py_BytesMain",
        "Py_RunMain",
        "Py_Main",
        "pymain_",
        "PyRun_",
        "pyrun_file",
        "run_mod",
        "run_eval_code_obj",
        "t_bootstrap",
        "thread_run",
        "pythread_wrapper",
        "context_run",
    };
    function += strspn(function, "_");
    for (size_t index = 0; index < ARRAY_LEN(starts); index++)
        if (*function == *starts[index] && !strncmp(function, starts[index], strlen(starts[index])))
            return true;
    return false;
}

const struct language python_language = {
    .id = LANGUAGE_PYTHON,
    .name = "Python",
    .spy = "pyspy",
    .recognise = python_recognise,
    .plan = plan,
    .validate = validate,
    .list_threads = python_list_threads,
    .describe = python_describe,
    .find_line = find_line,
    .name_kept = python_name_kept,
    .is_plumbing = is_plumbing,
};
