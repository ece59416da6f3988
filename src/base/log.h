// Messages for the person who runs the program. A NULL or zeroed log is silent.
#pragma once

#include "base/error.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR
};

struct log {
    enum log_level level; // the least that is written
    /** Receives one line without its newline, from any thread. */
    void (*write)(void *context, enum log_level level, const char *line);
    void *context;
};

PRINTF_LIKE(3, 4) void log_at(const struct log *log, enum log_level level, const char *format, ...);
#define log_debug(log, ...) log_at(log, LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(log, ...) log_at(log, LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(log, ...) log_at(log, LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(log, ...) log_at(log, LOG_LEVEL_ERROR, __VA_ARGS__)

/** Writes the error's message and destroys it. Returns whether there was an error. */
bool log_failure(const struct log *log, enum log_level level, struct pyro_error *error);

/** A `write` that prints "pyrometer: warning: ..." and the like on stderr. */
void log_to_stderr(void *context, enum log_level level, const char *line);

/** Reads "debug", "info", "warn" or "error". */
struct pyro_error *log_parse_level(const char *name, enum log_level *out);
