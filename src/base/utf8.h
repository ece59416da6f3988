// UTF-8 text. NUL counts as invalid here, so that valid text is also a whole C string.
#pragma once

#include "base/buf.h"

/** Returns the length of the longest prefix that is valid and ends between characters. */
size_t utf8_valid_prefix(const void *data, size_t len);

static inline bool utf8_valid(const void *data, size_t len)
{
    return utf8_valid_prefix(data, len) == len;
}

/** Appends the text, with U+FFFD in place of each invalid byte. */
void utf8_repair(struct buf *out, const void *data, size_t len);

/** Appends one character, which must be at most U+10FFFF and no surrogate. */
void utf8_append(struct buf *out, uint32_t code_point);
