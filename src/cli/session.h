// What exec, connect and record share: a target, started or found, with a profiler on it.
#pragma once

#include "base/buf.h"
#include "base/clock.h"
#include "cli/child.h"
#include "cli/options.h"
#include "inproc/probe/probe.h"
#include "observe/observer.h"
#include "observe/preload_host.h"

struct session_flags {
    int64_t sample_rate, stack_limit_kb, symbol_cache_size, pid, heap_interval_bytes,
        naming_time_ns;
    const char *mode, *spy_name, *profile;
    bool detect_subprocesses, ignored;
    struct identity_flags identity;
};

#define SESSION_DEFAULTS                                                                           \
    {                                                                                              \
        .sample_rate = 100, .stack_limit_kb = 256, .symbol_cache_size = 256, .mode = "auto",       \
        .spy_name = "auto", .detect_subprocesses = true, .naming_time_ns = 10 * NS_PER_SEC,        \
        .profile = "cpu", .heap_interval_bytes = DEFAULT_HEAP_INTERVAL                             \
    }

// clang-format off
#define PROFILER_FLAGS(f) FLAGS(                                                                   \
    {"sample-rate", .value_name = "HZ", .help = "samples per second of CPU time",                  \
     .integer = &(f).sample_rate, .min = 1, .max = 10000},                                         \
    {"profile", .value_name = "KINDS", .help = "any of cpu, wall, heap and lock, with commas",     \
     .text = &(f).profile},                                                                        \
    {"mode", .value_name = "MODE", .help = "bpf, perf, preload, or auto for the best allowed",     \
     .text = &(f).mode},                                                                           \
    {"spy-name", .value_name = "NAME", .help = "ebpfspy, or auto", .text = &(f).spy_name},         \
    {"detect-subprocesses", .help = "profile child processes too",                                 \
     .boolean = &(f).detect_subprocesses},                                                         \
    {"stack-limit", .value_name = "KB", .help = "how much of a stack BPF mode copies",             \
     .integer = &(f).stack_limit_kb, .min = 16, .max = 1024},                                      \
    {"symbol-cache-size", .value_name = "N", .help = "binaries whose symbols stay loaded",         \
     .integer = &(f).symbol_cache_size, .min = 1, .max = 65536},                                   \
    {"pyspy-blocking", .boolean = &(f).ignored},                                                   \
    {"rbspy-blocking", .boolean = &(f).ignored})

#define PROGRAM_FLAGS(f) FLAGS(                                                                    \
    {"heap-interval", .value_name = "BYTES", .help = "the mean distance between heap samples",     \
     .integer = &(f).heap_interval_bytes, .min = 1, .max = MAX_HEAP_INTERVAL},                     \
    {"no-root-drop", .help = "under sudo, leave the program running as root",                      \
     .boolean = &(f).identity.no_root_drop},                                                       \
    {"user-name", .value_name = "USER", .help = "run the program as this user",                    \
     .text = &(f).identity.user_name},                                                             \
    {"group-name", .value_name = "GROUP", .help = "run the program in this group",                 \
     .text = &(f).identity.group_name})

#define PID_FLAGS(f) FLAGS(                                                                        \
    {"pid", .value_name = "PID", .help = "the running process to profile",                         \
     .integer = &(f).pid, .min = 1, .max = INT32_MAX})
// clang-format on

/** A zeroed session has not been started. */
struct session {
    uint32_t kinds;
    struct observer *observer;    // for CPU time, where it is allowed
    struct preload_host *preload; // for the rest
    struct buf description;       // of the modes in use
    struct child child;           // if we started the target
    fd_list waits;                // for signals, and for the end of a target that we did not start
    bool has_ended;
};

/** Reads --profile. */
struct pyro_error *session_kinds(const struct session_flags *flags, uint32_t *kinds);

/** Returns the name of the spy in use, as uploads carry it. */
const char *session_spy_name(const struct session_flags *flags);

/**
 * Starts `argv` as `identity` and profiles it, or with a NULL `argv` profiles flags->pid. From here
 * on signals are blocked, in later threads too. An error may set the exit *status.
 */
struct pyro_error *session_start(struct session *session, const struct session_flags *flags,
                                 char **argv, const struct identity *identity,
                                 const struct log *log, int *status);

/** Returns the backend for one of the session's kinds. */
struct pyro_backend session_backend(struct session *session, const struct kind *kind);

uint64_t session_sample_count(const struct session *session);

/** Stops profiling. The target runs on. */
void session_detach(struct session *session);

/** Waits for the end, for at most `timeout_ns` unless that is negative. Returns whether it came. */
bool session_wait(struct session *session, int64_t timeout_ns);

void session_deinit(struct session *session);
