// A JVM starts to listen when it gets SIGQUIT and finds a trigger file. That signal kills a process
// that does not catch it, and in every other case makes a JVM print its threads on stdout.
#include "runtime/jit/jvm.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "runtime/jit/conversation.h"

enum {
    MAX_COUNTERS_SIZE = 2 << 20,
    MAX_REPLY = 512,
    LISTENER_POLL_MS = 2,
    TRIGGER_LIFE_SECONDS = 30
};

// The counters that jstat reads. They tell of a JVM whose memory we may not read.
struct counters {
    const struct jit_target *target;
    struct buf bytes;
};

static void counters_deinit(struct counters *counters)
{
    buf_deinit(&counters->bytes);
}

static bool read_counters_in(void *context, const char *name)
{
    struct counters *counters = context;
    const struct jit_target *target = counters->target;
    if (strncmp(name, "hsperfdata_", strlen("hsperfdata_")) != 0)
        return false;
    char own_pid[16];
    snprintf(own_pid, sizeof own_pid, "%d", target->own_pid);
    AUTO_CLOSE int folder = openat(target->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    AUTO_CLOSE int fd = jit_target_open_file(target, folder, own_pid);
    if (fd >= 0)
        pyro_error_destroy(fd_read_all(fd, MAX_COUNTERS_SIZE, &counters->bytes));
    return fd >= 0;
}

// Returns the value of a counter that is text, which follows its name directly; or "".
static const char *counter(struct counters *counters, const char *name)
{
    if (!counters->bytes.len)
        folder_any(counters->target->tmp_fd, ".", counters, read_counters_in);
    const char *all = buf_str(&counters->bytes);
    size_t len = counters->bytes.failed ? 0 : counters->bytes.len, size = strlen(name) + 1;
    const char *found = memmem(all, len, name, size);
    return found ? found + size : "";
}

bool jvm_keeps_callers(const struct jit_target *target, const struct hotspot *vm)
{
    static const char flag[] = "-XX:+PreserveFramePointer";
    bool keeps, compiles = true;
    if (hotspot_flag(vm, target, "PreserveFramePointer", &keeps))
        return keeps || (hotspot_flag(vm, target, "UseCompiler", &compiles) && !compiles);
    AUTO(counters_deinit) struct counters counters = {target};
    return jit_target_has_argument(target, flag) ||
           strstr(counter(&counters, "java.rt.vmArgs"), flag);
}

struct sought_thread {
    const struct jit_target *target;
    const char *name; // as the kernel gives it
};

static bool is_sought_thread(void *context, const char *tid)
{
    const struct sought_thread *sought = context;
    char path[NAME_MAX + 16];
    snprintf(path, sizeof path, "task/%s/comm", tid);
    AUTO(buf_deinit) struct buf name = {0};
    return jit_target_read_proc(sought->target, path, &name) &&
           !strcmp(buf_str(&name), sought->name);
}

static bool has_thread(const struct jit_target *target, const char *name)
{
    return folder_any(target->proc_fd, "task", &(struct sought_thread){target, name},
                      is_sought_thread);
}

// The service thread starts once the JVM has cleared away what it takes for an old listener.
static bool handles_quit(const struct jit_target *target)
{
    AUTO(buf_deinit) struct buf status = {0};
    jit_target_read_proc(target, "status", &status);
    const char *line = strstr(buf_str(&status), "\nSigCgt:");
    return line && (strtoull(line + strlen("\nSigCgt:"), NULL, 16) >> (SIGQUIT - 1) & 1) &&
           has_thread(target, "Signal Dispatch\n") && has_thread(target, "Service Thread\n");
}

static struct pyro_error *check_flags(const struct jit_target *target, const struct hotspot *vm)
{
    bool is_disabled, ignores_signals;
    if (!hotspot_flag(vm, target, "DisableAttachMechanism", &is_disabled) ||
        !hotspot_flag(vm, target, "ReduceSignalUsage", &ignores_signals)) {
        AUTO(counters_deinit) struct counters counters = {target};
        char can_attach = *counter(&counters, "sun.rt.jvmCapabilities");
        if (!can_attach)
            return error_new(ERROR_DEADLINE, "there is no telling whether it allows attaching");
        is_disabled = can_attach != '1';
        ignores_signals = strstr(counter(&counters, "java.rt.vmArgs"), "-Xrs");
    }
    if (is_disabled)
        return error_new(PYRO_ERROR_UNSUPPORTED, "it runs with -XX:+DisableAttachMechanism");
    return ignores_signals ? error_new(ERROR_DEADLINE, "it runs with -Xrs, and does not listen")
                           : NULL;
}

struct listener {
    struct conversation conversation;
    char socket_name[32], trigger_name[32];
};

static void listener_init(struct listener *listener, const struct jit_target *target,
                          int64_t deadline_ns)
{
    snprintf(listener->socket_name, sizeof listener->socket_name, ".java_pid%d", target->own_pid);
    snprintf(listener->trigger_name, sizeof listener->trigger_name, ".attach_pid%d",
             target->own_pid);
    listener->conversation =
        (struct conversation){target, target->tmp_fd, listener->socket_name, deadline_ns};
}

struct pyro_error *jvm_check_attach(const struct jit_target *target, const struct hotspot *vm)
{
    struct listener listener;
    listener_init(&listener, target, 0);
    if (strchr("Tt", jit_target_state(target)))
        return error_new(ERROR_DEADLINE, "it is not running");
    if (conversation_is_possible(&listener.conversation))
        return NULL;
    TRY(check_flags(target, vm));
    if (!handles_quit(target))
        return error_new(ERROR_DEADLINE, "it does not handle SIGQUIT, by which attaching begins");
    // It looks in its working folder first, and gives up if the trigger there is another user's.
    AUTO_CLOSE int folder = jit_target_open_folder(target, ".");
    if (!faccessat(folder, listener.trigger_name, F_OK, 0))
        return error_new(ERROR_DEADLINE, "another tool is attaching to it");
    return NULL;
}

static struct pyro_error *start_listener(const struct listener *listener)
{
    const struct jit_target *target = listener->conversation.target;
    struct stat status;
    int errnum = create_as_target(target, target->tmp_fd, listener->trigger_name);
    bool is_usable =
        !fstatat(target->tmp_fd, listener->trigger_name, &status, AT_SYMLINK_NOFOLLOW) &&
        S_ISREG(status.st_mode) && status.st_uid == target->uid;
    if (!is_usable)
        return error_errno(errnum ?: EPERM, "creating /tmp/%s", listener->trigger_name);
    // With a fresh trigger that we did not make, a signal is on its way. A second would print.
    bool is_asked = (errnum && time(NULL) - status.st_mtime < TRIGGER_LIFE_SECONDS) ||
                    conversation_is_possible(&listener->conversation);
    errnum =
        !is_asked && syscall(SYS_pidfd_send_signal, target->proc_fd, SIGQUIT, NULL, 0) ? errno : 0;
    while (!errnum && !conversation_is_possible(&listener->conversation) &&
           jit_target_state(target)) {
        // The trigger stays, as the signal may yet be handled.
        if (clock_monotonic_ns() > listener->conversation.deadline_ns)
            return error_new(ERROR_DEADLINE, "it did not answer in time");
        poll(NULL, 0, LISTENER_POLL_MS);
    }
    unlinkat(target->tmp_fd, listener->trigger_name, 0);
    return errnum ? error_errno(errnum, "signalling it") : NULL;
}

struct pyro_error *jvm_write_map(const struct jit_target *target, const struct hotspot *vm,
                                 int64_t deadline_ns)
{
    // The protocol's version, the operation, and always three arguments.
    static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
    struct listener listener;
    listener_init(&listener, target, deadline_ns);
    TRY(jvm_check_attach(target, vm));
    if (!conversation_is_possible(&listener.conversation))
        TRY(start_listener(&listener));
    AUTO(buf_deinit) struct buf reply = {0};
    TRY(conversation_hold(&listener.conversation, request, sizeof request, MAX_REPLY, &reply));
    const char *text = buf_str(&reply);
    if (!strncmp(text, "0\n", 2))
        return NULL;
    if (strstr(text, "Unknown diagnostic command"))
        return error_new(PYRO_ERROR_UNSUPPORTED, "it writes no map, as versions before 17 do not");
    return error_new(PYRO_ERROR_CORRUPT, "it answered \"%s\"", text);
}
