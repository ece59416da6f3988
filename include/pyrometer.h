/*
 * Pyrometer's public C API.
 *
 * A function that can fail returns a struct pyro_error, or NULL on success, and writes its results
 * through its last parameters.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef PYROMETER_H
#define PYROMETER_H

#ifdef __cplusplus
extern "C" {
#endif

#define PYRO_API __attribute__((visibility("default")))

/** The version of this header. */
#define PYRO_VERSION "0.1.0"

/** Returns the version of the library in use, as a static string. Threads: any. */
PYRO_API const char *pyro_version(void);

/** What kind of thing went wrong. Later versions may add codes. */
enum pyro_error_code {
    PYRO_ERROR_OTHER = 1,
    PYRO_ERROR_NO_MEMORY = 2,
    PYRO_ERROR_INVALID = 3,     /**< A bad option, argument or request. */
    PYRO_ERROR_CORRUPT = 4,     /**< Bytes that are not what their format says. */
    PYRO_ERROR_NOT_FOUND = 5,   /**< No such file, process or object. */
    PYRO_ERROR_PERMISSION = 6,  /**< The system or a server refused. */
    PYRO_ERROR_UNSUPPORTED = 7, /**< Valid, but not possible with this version or host. */
    PYRO_ERROR_LIMIT = 8,       /**< Larger than a stated limit. */
    PYRO_ERROR_UNAVAILABLE = 9, /**< May succeed when tried again. */
};

/** A failure. Ownership: whoever receives one frees it with pyro_error_destroy(). */
struct pyro_error;

/** Returns the error's kind. Threads: any. */
PYRO_API enum pyro_error_code pyro_error_code(const struct pyro_error *error);

/** Returns one line that says what was attempted and why it failed. It lives as long as `error`. */
PYRO_API const char *pyro_error_message(const struct pyro_error *error);

/** Frees an error. NULL is allowed. */
PYRO_API void pyro_error_destroy(struct pyro_error *error);

#ifdef __cplusplus
}
#endif

#endif
