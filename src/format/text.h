// Text files as people save them: UTF-8 or UTF-16, with a byte order mark or without.
#pragma once

#include <string.h>

#include "base/buf.h"

/** Characters that are part of something else, with no NUL after them. */
struct text {
    const char *data;
    size_t len;
};

/** Whether the bytes begin as text does, rather than as a binary format. */
bool text_detect(const void *data, size_t len);

/**
 * Gives the content as valid UTF-8 without a byte order mark. It lies in `data`, or in the empty
 * `storage` if it had to be converted. Bad input is PYRO_ERROR_CORRUPT, with the line.
 */
struct pyro_error *text_decode(const void *data, size_t len, struct buf *storage, struct text *out);

/** Takes the first line off `rest`, and returns it without its LF, CRLF or CR. */
struct text text_take_line(struct text *rest);

/** Returns the text without the white space around it. */
struct text text_trim(struct text text);

static inline bool text_starts_with(struct text text, const char *prefix)
{
    return text.len >= strlen(prefix) && !memcmp(text.data, prefix, strlen(prefix));
}

static inline struct text text_after(struct text text, size_t count)
{
    return (struct text){text.data + count, text.len - count};
}
