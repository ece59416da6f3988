// Puts any bytes into markup so that they stay text. Invalid UTF-8 is repaired.
#pragma once

#include "base/buf.h"

/** Appends a JSON string with its quotes. "<" is escaped, so it is safe inside a script element. */
void escape_json(struct buf *out, const char *text);

/** Appends text for an XML or HTML element or a quoted attribute. Controls become spaces. */
void escape_xml(struct buf *out, const char *text, size_t len);
