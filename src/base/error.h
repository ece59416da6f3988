// Error objects: a code, and a message to which each layer adds what it was attempting.
#pragma once

#include "base/macros.h"
#include "pyrometer.h"

// Codes that only the server gives, and so are not in the public enum. Each has its HTTP status.
#define ERROR_CANCELLED ((enum pyro_error_code)100) // 499: nobody waits for the result any more
#define ERROR_DEADLINE ((enum pyro_error_code)101)  // 504: the time allowed has passed
#define ERROR_EXHAUSTED ((enum pyro_error_code)102) // 429: over a quota, perhaps only for now
#define ERROR_ABSENT ((enum pyro_error_code)103)    // 404: what the caller named does not exist
#define ERROR_EXISTS ((enum pyro_error_code)104)    // 409: what the caller would create exists
#define ERROR_CONFLICT ((enum pyro_error_code)105)  // 503: another node of a cluster came first

#define NEW_ERROR MUST_USE __attribute__((returns_nonnull))

/** Returns a new error. Control characters in the message become spaces, so it stays one line. */
NEW_ERROR PRINTF_LIKE(2, 3) struct pyro_error *error_new(enum pyro_error_code code,
                                                         const char *format, ...);

/** Returns "<message>: <strerror(errnum)>", with the code that fits `errnum`. */
NEW_ERROR PRINTF_LIKE(2, 3) struct pyro_error *error_errno(int errnum, const char *format, ...);

/** Returns "<message>: <cause>". Takes ownership of `cause` and keeps its code. NULL gives NULL. */
MUST_USE PRINTF_LIKE(2, 3) struct pyro_error *error_wrap(struct pyro_error *cause,
                                                         const char *format, ...);

/** Returns "<cause>; <remedy>". Takes ownership of `cause` and keeps its code. NULL gives NULL. */
MUST_USE PRINTF_LIKE(2, 3) struct pyro_error *error_advise(struct pyro_error *cause,
                                                           const char *format, ...);

/** Returns a static object, which is safe to destroy. */
NEW_ERROR struct pyro_error *error_no_memory(void);

static inline bool error_is_conflict(const struct pyro_error *error)
{
    return error && pyro_error_code(error) == ERROR_CONFLICT;
}

DEFINE_RELEASE(error_release, struct pyro_error, pyro_error_destroy)

/** Returns from the calling function if `call` gives an error. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct pyro_error *try_error_ = (call);                                                    \
        if (try_error_)                                                                            \
            return try_error_;                                                                     \
    } while (0)
