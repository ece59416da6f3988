#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

void log_at(const struct log *log, enum log_level level, const char *format, ...)
{
    if (!log || !log->write || level < log->level)
        return;
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    log->write(log->context, level, line);
}

bool log_failure(const struct log *log, enum log_level level, struct pyro_error *error)
{
    if (!error)
        return false;
    log_at(log, level, "%s", pyro_error_message(error));
    pyro_error_destroy(error);
    return true;
}

void log_to_stderr(void *context, enum log_level level, const char *line)
{
    (void)context;
    static const char *const prefixes[] = {"debug: ", "", "warning: ", "error: "};
    fprintf(stderr, "pyrometer: %s%s\n", prefixes[level], line);
}

struct pyro_error *log_parse_level(const char *name, enum log_level *out)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    if (!strcasecmp(name, "warning"))
        name = "warn";
    for (size_t level = 0; level < ARRAY_LEN(names); level++) {
        if (!strcasecmp(name, names[level])) {
            *out = (enum log_level)level;
            return NULL;
        }
    }
    return error_new(PYRO_ERROR_INVALID, "unknown log level \"%s\"; use debug, info, warn or error",
                     name);
}
