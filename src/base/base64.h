#pragma once

#include "base/buf.h"

/** Appends the standard form, with padding. */
void base64_encode(const void *data, size_t len, struct buf *out);

/** Appends the bytes. Takes the standard and the URL alphabet, padded or not. False if neither. */
bool base64_decode(const char *text, struct buf *out);
