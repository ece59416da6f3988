// The flags that say what to profile, and how.
#pragma once

#include "base/clock.h"
#include "cli/identity.h"
#include "cli/options.h"
#include "inproc/probe/probe.h"

struct session_flags {
    int64_t sample_rate, max_stack_kib, symbol_cache_size, pid, heap_interval_bytes, naming_time_ns;
    const char *mode, *spy_name, *profile;
    bool detect_subprocesses, threads, gil_only, native_only, ignored;
    struct identity_flags identity;
};

#define SESSION_DEFAULTS                                                                           \
    {                                                                                              \
        .sample_rate = 100, .max_stack_kib = 256, .symbol_cache_size = 256, .mode = "auto",        \
        .spy_name = "auto", .detect_subprocesses = true, .naming_time_ns = 10 * NS_PER_SEC,        \
        .profile = "cpu", .heap_interval_bytes = DEFAULT_HEAP_INTERVAL                             \
    }

// clang-format off
#define PROFILER_FLAGS(f)                                                                          \
    PROFILER_FLAGS_OFFERING(f, "cpu, wall, offcpu, heap, lock", "bpf, perf, preload, memory")

#define PROFILER_FLAGS_OFFERING(f, kinds, modes) FLAGS(                                            \
    {"sample-rate", .value_name = "HZ", .help = "samples per second of CPU time",                  \
     .integer = &(f).sample_rate, .min = 1, .max = 10000},                                         \
    {"profile", .value_name = "KINDS", .help = "any of " kinds,                                    \
     .text = &(f).profile},                                                                        \
    {"mode", .value_name = "MODE", .help = modes ", or auto for the best",                         \
     .text = &(f).mode},                                                                           \
    {"spy-name", .value_name = "NAME", .help = "a label; the runtime is recognised anyway",        \
     .text = &(f).spy_name},                                                                       \
    {"detect-subprocesses", .help = "profile child processes too",                                 \
     .boolean = &(f).detect_subprocesses},                                                         \
    {"threads", .help = "tell threads apart, by their names", .boolean = &(f).threads},            \
    {"gil-only", .help = "of Python's threads, only the one that holds the GIL",                   \
     .boolean = &(f).gil_only},                                                                    \
    {"native-only", .help = "show an interpreter's own code, and not the program that it runs",    \
     .boolean = &(f).native_only},                                                                 \
    {"max-stack-kib", .value_name = "N", .help = "how much of a stack BPF mode copies",             \
     .integer = &(f).max_stack_kib, .min = 16, .max = 1024},                                      \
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

/** From the best to the least. */
enum mode {
    MODE_AUTO,
    MODE_BPF,
    MODE_PERF,
    MODE_PRELOAD,
    MODE_MEMORY
};

/** Reads --mode. */
struct pyro_error *session_mode(const struct session_flags *flags, enum mode *out);

/** Reads --profile. */
struct pyro_error *session_kinds(const struct session_flags *flags, uint32_t *kinds);

/** Returns the name of the spy in use, as uploads carry it. */
const char *session_spy_name(const struct session_flags *flags);

struct pyro_error *session_check_spy(const struct session_flags *flags);
