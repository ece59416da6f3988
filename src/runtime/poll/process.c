#include "runtime/poll/process.h"

#include <elf.h>
#include <string.h>

#include "base/clock.h"
#include "runtime/language.h"
#include "runtime/poll/proc_file.h"

// A program is looked at often while the loader maps its libraries. Later, it may load one at any
// time, and its mappings are searched whenever their size has changed, but ever less often.
static const int64_t YOUTH_NS = 20 * NS_PER_MS, YOUNG_GAP_NS = NS_PER_MS;
static const int64_t LONGEST_SEARCH_GAP_NS = NS_PER_SEC;

bool polled_process_init(struct polled_process *process, pid_t pid, bool is_newborn, int64_t now_ns)
{
    *process = (struct polled_process){
        .pid = pid, .cpu_ns = -1, .is_newborn = is_newborn, .sizes_fd = -1, .began_ns = now_ns};
    remote_open(&process->memory, pid);
    // A clock's id drops the top bits of a pid, and could then be another process's.
    return getpgid(pid) >= 0 && !clock_getcpuclockid(pid, &process->clock);
}

static void drop_interpreter(struct polled_process *process, struct round *round)
{
    if (process->interpreter)
        process->is_newborn = false;
    polled_interpreter_destroy(TAKE(process->interpreter), round);
    process->runtime = NULL;
    process->is_calm = false;
}

void polled_process_deinit(struct polled_process *process, struct round *round)
{
    drop_interpreter(process, round);
    pyro_error_destroy(process->trouble);
    remote_close(&process->memory);
    close_fd(&process->sizes_fd);
}

// The kernel gives each program 16 random bytes. An exec, and nothing else, replaces them.
static bool read_mark(struct polled_process *process)
{
    Elf64_auxv_t entries[64];
    AUTO_CLOSE int fd = proc_file_open("/proc/%d/auxv", process->memory.through);
    ssize_t len = fd < 0 ? 0 : read(fd, entries, sizeof entries);
    struct exec_mark *mark = &process->mark;
    for (size_t i = 0; len > 0 && i < (size_t)len / sizeof *entries; i++)
        if (entries[i].a_type == AT_RANDOM &&
            remote_read(&process->memory, entries[i].a_un.a_val, mark->bytes, sizeof mark->bytes))
            mark->address = entries[i].a_un.a_val;
    return mark->address;
}

static bool has_lost_mark(struct polled_process *process)
{
    const struct exec_mark *mark = &process->mark;
    uint64_t bytes[2];
    return mark->address && (!remote_read(&process->memory, mark->address, bytes, sizeof bytes) ||
                             memcmp(bytes, mark->bytes, sizeof bytes) != 0);
}

// While the process is calm the look is put off. An exec ends the calm, and shows a round later.
static bool may_have_execed(struct polled_process *process, bool may_have_run)
{
    bool is_due = may_have_run || process->owes_mark_check;
    process->owes_mark_check = is_due && process->is_calm;
    return is_due && !process->is_calm;
}

static void begin_anew(struct polled_process *process, struct round *round)
{
    drop_interpreter(process, round);
    remote_close(&process->memory);
    remote_open(&process->memory, process->pid);
    process->mark.address = process->mapped_pages = 0;
    process->began_ns = process->next_search_ns = round->now_ns;
}

static uint64_t read_mapped_pages(struct polled_process *process)
{
    char text[128];
    if (process->sizes_fd < 0)
        process->sizes_fd = proc_file_open("/proc/%d/statm", process->pid);
    proc_file_read(process->sizes_fd, text, sizeof text);
    return strtoull(text, NULL, 10) + 1;
}

static struct pyro_error *start_interpreter(struct polled_process *process, struct round *round,
                                            const struct located_engine *found)
{
    const struct poller_options *options = &round->options;
    if (found->engine->refusal && !options->is_patient)
        return error_new(PYRO_ERROR_UNSUPPORTED, "%s", found->engine->refusal);
    AUTO(runtime_release) struct runtime *runtime = NULL;
    TRY(runtime_create(found->engine, process->pid, found->bias, options->log, &runtime));
    if (!runtime)
        return NULL;
    if (!options->log && !options->is_patient) // there is no other way to tell of it
        TRY(runtime_check_layout(runtime));
    log_debug(options->log, "process %d runs %s %s", process->pid, found->engine->language->name,
              found->engine->version);
    // If it has run for long, that was not in the interpreter.
    bool from_birth = process->is_newborn && round_owns(round, PYRO_CPU) &&
                      process->cpu_ns <= 2 * round->period_ns + YOUTH_NS;
    process->runtime = runtime;
    TRY(polled_interpreter_create(TAKE(runtime), from_birth, &process->interpreter));
    close_fd(&process->sizes_fd);
    return NULL;
}

// A denial is told once, and beside another sampler only if an interpreter is known to be there.
static struct pyro_error *search(struct polled_process *process, struct round *round,
                                 struct engine_cache *engines)
{
    AUTO(error_release) struct pyro_error *error = remote_check(&process->memory);
    if (error && pyro_error_code(error) == PYRO_ERROR_NOT_FOUND)
        return NULL;
    if (!error && process->pid != getpid() && !process->mark.address && !read_mark(process)) {
        process->mapped_pages = 0; // it is in the middle of an exec
        return NULL;
    }
    struct located_engine found = {0};
    pyro_error_destroy(engine_locate(engines, process->memory.through, &found));
    if (!error)
        return found.engine ? start_interpreter(process, round, &found) : NULL;
    if (process->is_denied || (!round_owns(round, round->options.kinds) && !found.engine))
        return NULL;
    process->is_denied = true;
    return TAKE(error);
}

static void search_if_due(struct polled_process *process, struct round *round,
                          struct engine_cache *engines)
{
    if (round->now_ns < process->next_search_ns)
        return;
    uint64_t pages = read_mapped_pages(process);
    if (pages == process->mapped_pages) {
        process->may_have_changed = false;
        return;
    }
    process->mapped_pages = pages;
    process->next_search_ns =
        round->now_ns + MIN((round->now_ns - process->began_ns) / 4, LONGEST_SEARCH_GAP_NS);
    pyro_error_destroy(process->trouble);
    process->trouble = search(process, round, engines);
}

bool polled_process_watch(struct polled_process *process, struct round *round,
                          struct engine_cache *engines)
{
    struct timespec time;
    if (clock_gettime(process->clock, &time))
        return false;
    int64_t cpu_ns = time.tv_sec * NS_PER_SEC + time.tv_nsec;
    if (cpu_ns < process->cpu_ns)
        return false; // another process has its pid
    // The clock of a process that is running can stand still until the kernel's next tick.
    bool may_have_run = cpu_ns != process->cpu_ns || round->now_ns - process->began_ns < YOUTH_NS;
    process->cpu_ns = cpu_ns;
    process->has_stirred = may_have_run;
    if (may_have_execed(process, may_have_run) && has_lost_mark(process)) {
        if (process->interpreter)
            polled_interpreter_end_at(process->interpreter, cpu_ns);
        begin_anew(process, round);
    }
    process->may_have_changed |= may_have_run;
    if (!process->interpreter && process->may_have_changed)
        search_if_due(process, round, engines);
    int64_t age_ns = round->now_ns - process->began_ns;
    bool is_young = !process->interpreter && process->memory.through && age_ns < YOUTH_NS;
    process->next_look_ns = is_young ? round->now_ns + MAX(YOUNG_GAP_NS, age_ns / 2) : INT64_MAX;
    return true;
}

void polled_process_sample(struct polled_process *process, struct round *round)
{
    if (!process->interpreter)
        return;
    if (runtime_is_usable(process->runtime)) {
        bool is_calm = polled_interpreter_sample(process->interpreter, round, process->cpu_ns);
        process->is_calm = is_calm && process->has_stirred;
        process->has_stirred = !is_calm;
    } else {
        drop_interpreter(process, round);
        process->next_search_ns = INT64_MAX; // until an exec
    }
}
