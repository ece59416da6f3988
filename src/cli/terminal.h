// Names come from profiled programs and from servers, and must not steer the terminal.
#pragma once

#include <stdio.h>

/** Prints text with "?" for each control, and "..." for what is past about `longest` bytes. */
static inline void terminal_print(const char *text, size_t longest, FILE *to)
{
    size_t at = 0;
    for (; text[at] && (at < longest || (text[at] & 0xc0) == 0x80); at++)
        fputc((unsigned char)text[at] < ' ' || text[at] == 0x7f ? '?' : text[at], to);
    fputs(text[at] ? "..." : "", to);
}
