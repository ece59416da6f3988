#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

struct pyro_error {
    enum pyro_error_code code;
    const char *message;
};

static struct pyro_error no_memory = {PYRO_ERROR_NO_MEMORY, "out of memory"};

struct pyro_error *error_no_memory(void)
{
    return &no_memory;
}

// The message is before + formatted + separator + after, in the error's own allocation.
PRINTF_LIKE(3, 0)
static struct pyro_error *compose(enum pyro_error_code code, const char *before, const char *format,
                                  va_list args, const char *after)
{
    AUTO_FREE char *formatted = NULL;
    if (vasprintf(&formatted, format, args) < 0) {
        formatted = NULL;
        return &no_memory;
    }
    size_t size = strlen(before) + strlen(formatted) + strlen(after) + sizeof "; : ";
    struct pyro_error *error = malloc(sizeof *error + size);
    if (!error)
        return &no_memory;
    char *message = (char *)(error + 1);
    snprintf(message, size, "%s%s%s%s%s", before, *before ? "; " : "", formatted,
             *after ? ": " : "", after);
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    *error = (struct pyro_error){code, message};
    return error;
}

struct pyro_error *error_new(enum pyro_error_code code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct pyro_error *error = compose(code, "", format, args, "");
    va_end(args);
    return error;
}

static enum pyro_error_code code_of_errno(int errnum)
{
    switch (errnum) {
    case ENOMEM:
        return PYRO_ERROR_NO_MEMORY;
    case ENOENT:
    case ESRCH:
        return PYRO_ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return PYRO_ERROR_PERMISSION;
    case ENOSYS:
    case EOPNOTSUPP:
        return PYRO_ERROR_UNSUPPORTED;
    case EAGAIN:
    case EBUSY:
    case ENOSPC:
    case EDQUOT:
    case ETIMEDOUT:
        return PYRO_ERROR_UNAVAILABLE;
    default:
        return PYRO_ERROR_OTHER;
    }
}

struct pyro_error *error_errno(int errnum, const char *format, ...)
{
    char text[128];
    va_list args;
    va_start(args, format);
    struct pyro_error *error =
        compose(code_of_errno(errnum), "", format, args, strerror_r(errnum, text, sizeof text));
    va_end(args);
    return error;
}

struct pyro_error *error_wrap(struct pyro_error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    va_list args;
    va_start(args, format);
    struct pyro_error *error = compose(cause->code, "", format, args, cause->message);
    va_end(args);
    pyro_error_destroy(cause);
    return error;
}

struct pyro_error *error_advise(struct pyro_error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    va_list args;
    va_start(args, format);
    struct pyro_error *error = compose(cause->code, cause->message, format, args, "");
    va_end(args);
    pyro_error_destroy(cause);
    return error;
}

struct pyro_error *pyro_error_create(enum pyro_error_code code, const char *message)
{
    AUTO(buf_deinit) struct buf text = {0};
    if (message)
        utf8_repair(&text, message, strlen(message));
    struct pyro_error *error = error_new(code > 0 ? code : PYRO_ERROR_OTHER, "%s", buf_str(&text));
    if (!text.failed)
        return error;
    pyro_error_destroy(error);
    return &no_memory;
}

enum pyro_error_code pyro_error_code(const struct pyro_error *error)
{
    return error->code;
}

const char *pyro_error_message(const struct pyro_error *error)
{
    return error->message;
}

void pyro_error_destroy(struct pyro_error *error)
{
    if (error != &no_memory)
        free(error);
}
