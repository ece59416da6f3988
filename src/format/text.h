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

/** Takes the first word off `rest`, and the white space before it. At the end it is empty. */
struct text text_take_word(struct text *rest);

/** Takes the last word off `rest`, leaving the white space before it. */
struct text text_take_last_word(struct text *rest);

/** Returns how many of the first characters are in `set`. */
size_t text_span(struct text text, const char *set);

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"

/** Whether there is text, and all of it is in `set`. */
static inline bool text_is_made_of(struct text text, const char *set)
{
    return text.len && text_span(text, set) == text.len;
}

/** Returns how much of a text a message shows, for "%.*s". */
int text_shown_len(struct text text);

static inline struct text text_of(const char *string)
{
    return (struct text){string, strlen(string)};
}

static inline bool text_equals(struct text text, const char *string)
{
    return text.len == strlen(string) && !memcmp(text.data, string, text.len);
}

/** Returns where `part` first occurs, or NULL. */
static inline const char *text_find(struct text text, const char *part)
{
    return memmem(text.data, text.len, part, strlen(part));
}

static inline bool text_ends_with(struct text text, const char *suffix)
{
    size_t len = strlen(suffix);
    return text.len >= len && !memcmp(text.data + text.len - len, suffix, len);
}

static inline bool text_starts_with(struct text text, const char *prefix)
{
    return text.len >= strlen(prefix) && !memcmp(text.data, prefix, strlen(prefix));
}

static inline struct text text_after(struct text text, size_t count)
{
    return (struct text){text.data + count, text.len - count};
}
