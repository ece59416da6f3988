#include "cli/server_old_flags.h"

#include <string.h>

#include "base/buf.h"

struct old_value {
    bool on;
    const char *text;
};

// Without its login, data that was protected would be open to all.
static const char *const logins[] = {"auth.internal.enabled", "auth.ingestion.enabled",
                                     "auth.google.enabled", "auth.github.enabled",
                                     "auth.gitlab.enabled"};

static const char *const switches[] = {"analytics-opt-out",
                                       "auth.cookie-secure",
                                       "auth.internal.admin.create",
                                       "auth.internal.signup-enabled",
                                       "badger-no-truncate",
                                       "cors.allow-credentials",
                                       "disable-export-to-flamegraph-dot-com",
                                       "disable-pprof-endpoint",
                                       "enable-experimental-admin",
                                       "enable-experimental-exemplars-page",
                                       "no-adhoc-ui",
                                       "no-self-profiling",
                                       "remote-read.enabled",
                                       "remote-write.disable-local-writes",
                                       "remote-write.enabled"};

// A name that ends in a dot stands for all that start with it.
static const char *const valued[] = {"adhoc-data-path",
                                     "admin-socket-path",
                                     "auth.cookie-same-site",
                                     "auth.github.",
                                     "auth.gitlab.",
                                     "auth.google.",
                                     "auth.ingestion.",
                                     "auth.internal.",
                                     "auth.jwt-secret",
                                     "auth.login-maximum-lifetime-days",
                                     "auth.signup-default-role",
                                     "badger-log-level",
                                     "base-url-bind-addr",
                                     "cache-dictionary-size",
                                     "cache-dictonary-size",
                                     "cache-dimension-size",
                                     "cache-dimensions-size",
                                     "cache-evict-threshold",
                                     "cache-evict-volume",
                                     "cache-segment-size",
                                     "cache-tree-size",
                                     "cors.",
                                     "database.",
                                     "exemplars-batch-duration",
                                     "exemplars-batch-queue-size",
                                     "exemplars-batch-size",
                                     "exemplars-retention",
                                     "hide-applications",
                                     "max-nodes-serialization",
                                     "metrics-export-rules",
                                     "metrics-export-rules.",
                                     "out-of-space-threshold",
                                     "remote-read.",
                                     "remote-write.",
                                     "retention-levels.",
                                     "sample-rate",
                                     "self-profiling-tag",
                                     "self-profiling-tags.",
                                     "storage-queue-size",
                                     "storage-queue-workers"};

#define BOOLEAN_COUNT (ARRAY_LEN(logins) + ARRAY_LEN(switches))
#define COUNT (BOOLEAN_COUNT + ARRAY_LEN(valued))

struct pyro_error *old_flags_init(struct arena *arena, struct old_flags *out)
{
    out->table = arena_array(arena, struct flag, COUNT + 1);
    out->values = arena_array(arena, struct old_value, COUNT);
    if (!out->table || !out->values)
        return error_no_memory();
    for (size_t i = 0; i < BOOLEAN_COUNT; i++)
        out->table[i] =
            (struct flag){i < ARRAY_LEN(logins) ? logins[i] : switches[i - ARRAY_LEN(logins)],
                          .boolean = &out->values[i].on};
    for (size_t i = BOOLEAN_COUNT; i < COUNT; i++)
        out->table[i] = (struct flag){valued[i - BOOLEAN_COUNT], .value_name = "VALUE",
                                      .text = &out->values[i].text};
    return NULL;
}

struct pyro_error *old_flags_check(const struct old_flags *flags, const struct log *log)
{
    AUTO(buf_deinit) struct buf names = {0};
    for (size_t i = 0; i < COUNT; i++) {
        if (!flags->values[i].on && !flags->values[i].text)
            continue;
        const char *name = flags->table[i].name;
        if (i < ARRAY_LEN(logins))
            return error_new(PYRO_ERROR_INVALID,
                             "%s asks for a login that Pyrometer lacks; remove it, and list tokens "
                             "or passwords under \"credentials\" in the --config file",
                             name);
        buf_printf(&names, "%s%s%s", names.len ? ", " : "", name,
                   name[strlen(name) - 1] == '.' ? "*" : "");
    }
    if (names.len)
        log_warn(log, "these settings of Pyroscope's have no effect here: %s", buf_str(&names));
    return NULL;
}
