#include "cli/session_flags.h"

#include <string.h>

#include "inproc/kinds.h"

struct pyro_error *session_mode(const struct session_flags *flags, enum mode *out)
{
    static const char *const names[] = {"auto", "bpf", "perf", "preload", "memory"};
    for (size_t mode = 0; mode < ARRAY_LEN(names); mode++) {
        if (!strcmp(flags->mode, names[mode])) {
            *out = (enum mode)mode;
            return NULL;
        }
    }
    return error_new(PYRO_ERROR_INVALID,
                     "unknown mode \"%s\"; use auto, bpf, perf, preload or memory", flags->mode);
}

struct pyro_error *session_kinds(const struct session_flags *flags, uint32_t *kinds)
{
    return error_wrap(kinds_parse(flags->profile, ALL_KINDS | KIND_OFF_CPU, kinds), "--profile");
}

const char *session_spy_name(const struct session_flags *flags)
{
    return !*flags->spy_name || !strcmp(flags->spy_name, "auto") ? "ebpfspy" : flags->spy_name;
}

struct pyro_error *session_check_spy(const struct session_flags *flags)
{
    static const char *const known[] = {"ebpfspy", "pyspy", "rbspy", "phpspy", "dotnetspy"};
    const char *spy = session_spy_name(flags);
    for (size_t i = 0; i < ARRAY_LEN(known); i++)
        if (!strcmp(spy, known[i]))
            return NULL;
    if (!strcmp(spy, "gospy"))
        return error_new(PYRO_ERROR_INVALID, "gospy runs only inside a program; use ebpfspy");
    return error_new(PYRO_ERROR_INVALID,
                     "unknown spy \"%s\"; use auto, ebpfspy, pyspy, rbspy, phpspy or dotnetspy",
                     spy);
}
