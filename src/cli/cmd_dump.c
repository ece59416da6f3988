// dump: print each thread's current stack, without pausing the process.
#include <string.h>

#include "base/file.h"
#include "cli/blocked_stack.h"
#include "cli/command.h"
#include "cli/named_process.h"
#include "cli/options.h"
#include "cli/terminal.h"
#include "runtime/language.h"
#include "runtime/locate.h"
#include "runtime/stack.h"
#include "runtime/threads.h"

enum {
    MAX_ATTEMPTS = 20,
    LONGEST_TEXT = 1024
};

struct dump {
    pid_t pid;
    struct remote memory;
    struct runtime *runtime; // or NULL
    runtime_threads known;   // to the interpreter
    struct blocked_stacks native;
    bool has_skipped_running;
};

/** What is printed of a thread. */
struct snapshot {
    pid_t tid;
    char name[THREAD_NAME_SIZE];
    const char *state;
    bool holds_gil;
    struct buf frames;
};

static void dump_deinit(struct dump *dump)
{
    blocked_stacks_deinit(&dump->native);
    vec_deinit(&dump->known);
    runtime_destroy(dump->runtime);
    remote_close(&dump->memory);
}

static void add_frame(struct buf *out, const char *name, const char *file, uint32_t line)
{
    buf_puts(out, name);
    if (*file && line)
        buf_printf(out, " (%s:%u)", file, line);
    else if (*file)
        buf_printf(out, " (%s)", file);
    buf_u8(out, '\0');
}

// Returns whether every frame got its name.
static bool add_runtime_frames(struct runtime *runtime, const struct runtime_stack *stack,
                               struct buf *out)
{
    bool is_named = true;
    vec_each (frame, &stack->frames) {
        struct named_frame named;
        if (frame->flags & RUNTIME_FRAME_IS_HIDDEN)
            continue;
        if (!runtime_name(runtime, frame, &named)) {
            named = (struct named_frame){FRAME_UNKNOWN, ""};
            is_named = false;
        }
        add_frame(out, named.name, named.file, named.line);
    }
    if (stack->is_truncated)
        add_frame(out, FRAME_TRUNCATED, "", 0);
    return is_named;
}

static void read_runtime_frames(struct runtime *runtime, const struct runtime_thread *thread,
                                struct snapshot *out)
{
    AUTO(runtime_stack_deinit) struct runtime_stack stack = {0};
    add_frame(&out->frames, "[its frames changed during every read]", "", 0);
    for (int i = 0; i < MAX_ATTEMPTS; i++) {
        if (!runtime_read_stack(runtime, thread->address, &stack))
            continue;
        const struct engine *engine = runtime->engine;
        out->holds_gil = stack.holds_lock && engine->language->id == LANGUAGE_PYTHON &&
                         !strstr(engine->version, "free-threaded");
        out->frames.len = 0;
        if (add_runtime_frames(runtime, &stack, &out->frames))
            return;
    }
}

static struct pyro_error *read_native_frames(struct dump *dump, struct snapshot *out)
{
    AUTO(profile_release) struct pyro_profile *profile = NULL;
    TRY(profile_create(&profile));
    uint32_t stack;
    TRY(blocked_stack_read(&dump->native, out->tid, profile, &stack));
    size_t depth = 0;
    const uint32_t *locations = stack ? profile_stack(profile, stack, &depth) : NULL;
    for (size_t i = 0; i < depth; i++) {
        const struct location *location = profile_location(profile, locations[i]);
        for (size_t j = 0; j < location->line_count; j++) {
            const struct line *line = &location->lines[j];
            const struct function *function = profile_function(profile, line->function);
            add_frame(&out->frames, profile_string(profile, function->name),
                      profile_string(profile, function->file), line->line);
        }
    }
    return NULL;
}

static const char *state_name(char letter)
{
    switch (letter) {
    case 'R':
        return "running";
    case 'S':
        return "sleeping";
    case 'D':
        return "in an uninterruptible wait";
    case 'T':
    case 't':
        return "stopped";
    default:
        return "exited";
    }
}

// The line is "TID (NAME) STATE ...", and the name may hold anything.
static void read_name_and_state(pid_t pid, struct snapshot *out)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, out->tid);
    AUTO(buf_deinit) struct buf text = {0};
    pyro_error_destroy(file_read(path, 4096, &text));
    const char *start = strchr(buf_str(&text), '('), *end = strrchr(buf_str(&text), ')');
    bool is_there = start && end > start && end[1];
    out->state = state_name(is_there ? end[2] : 'X');
    if (is_there)
        snprintf(out->name, sizeof out->name, "%.*s", (int)(end - start - 1), start + 1);
}

static void print_snapshot(struct snapshot *thread)
{
    printf("\nThread %d \"", thread->tid);
    terminal_print(thread->name, LONGEST_TEXT, stdout);
    printf("\" (%s%s)\n", thread->state, thread->holds_gil ? ", holds the GIL" : "");
    for (size_t at = 0; at < thread->frames.len;) {
        const char *frame = (const char *)thread->frames.data + at;
        fputs("    ", stdout);
        terminal_print(frame, LONGEST_TEXT, stdout);
        putchar('\n');
        at += strlen(frame) + 1;
    }
}

static void snapshot_deinit(struct snapshot *snapshot)
{
    buf_deinit(&snapshot->frames);
}

static struct pyro_error *dump_thread(struct dump *dump, pid_t tid)
{
    AUTO(snapshot_deinit) struct snapshot snapshot = {.tid = tid};
    read_name_and_state(dump->pid, &snapshot);
    vec_each (thread, &dump->known) {
        if (thread->tid != tid || snapshot.frames.len)
            continue;
        if (*thread->name)
            memcpy(snapshot.name, thread->name, sizeof snapshot.name);
        read_runtime_frames(dump->runtime, thread, &snapshot);
    }
    if (!snapshot.frames.len)
        TRY(read_native_frames(dump, &snapshot));
    TRY(buf_error(&snapshot.frames));
    dump->has_skipped_running |= !snapshot.frames.len && !strcmp(snapshot.state, "running");
    print_snapshot(&snapshot);
    return NULL;
}

// Without a readable interpreter there are still native stacks.
static struct pyro_error *open_runtime(struct dump *dump, const struct log *log)
{
    AUTO(error_release) struct pyro_error *refusal = runtime_open(dump->pid, &dump->runtime);
    enum pyro_error_code code = refusal ? pyro_error_code(refusal) : PYRO_ERROR_NOT_FOUND;
    if (code != PYRO_ERROR_NOT_FOUND && code != PYRO_ERROR_UNSUPPORTED)
        return TAKE(refusal);
    if (refusal)
        log_at(log, code == PYRO_ERROR_UNSUPPORTED ? LOG_LEVEL_WARN : LOG_LEVEL_INFO,
               "%s; these are native stacks", pyro_error_message(refusal));
    for (int i = 0; dump->runtime && !runtime_list_threads(dump->runtime, true, &dump->known); i++)
        if (i == MAX_ATTEMPTS)
            return error_new(PYRO_ERROR_CORRUPT, "its threads changed during every read");
    return NULL;
}

static struct pyro_error *dump_process(pid_t pid, const struct log *log)
{
    TRY(named_process_check(pid));
    AUTO(dump_deinit) struct dump dump = {.pid = pid, .native.binaries.log = log};
    remote_open(&dump.memory, pid);
    dump.native.memory = &dump.memory;
    TRY(remote_check(&dump.memory));
    TRY(open_runtime(&dump, log));
    AUTO(vec_deinit) pid_list tids = {0};
    TRY(procfs_threads(pid, &tids));

    named_process_print(pid);
    if (dump.runtime) {
        printf("%s ", dump.runtime->engine->language->name);
        terminal_print(dump.runtime->engine->version, LONGEST_TEXT, stdout);
        putchar('\n');
    }
    vec_each (tid, &tids)
        TRY(dump_thread(&dump, *tid));
    fflush(stdout);
    if (dump.has_skipped_running)
        log_info(log,
                 "only sampling shows native code that is running; try: pyrometer record --pid %d",
                 pid);
    return NULL;
}

static struct pyro_error *run_dump(char **argv, int *status)
{
    (void)status;
    int64_t pid = 0;
    const struct flag *tables[] = {FLAGS({"pid", .value_name = "PID", .help = "a running process",
                                          .integer = &pid, .min = 1, .max = INT32_MAX}),
                                   NULL};
    struct usage usage = {"dump", "--pid PID",
                          "Prints each thread's current stack, innermost frame first, without "
                          "pausing the process.",
                          tables};
    AUTO(arguments_deinit) struct arguments arguments = {0};
    TRY(options_parse(&usage, argv, &arguments));
    if (arguments.helped)
        return NULL;
    if (!pid || arguments.rest.len)
        return error_new(PYRO_ERROR_INVALID, "name a process: pyrometer dump %s", usage.synopsis);
    return dump_process((pid_t)pid, &arguments.log);
}
COMMAND(run_dump, "dump", "Print the current stack of each thread of a process");
