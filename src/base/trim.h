#pragma once

#include <string.h>

/** Cuts blanks off both ends, in place, and returns what is left. */
static inline char *trim_blanks(char *text)
{
    text += strspn(text, " \t");
    for (size_t len = strlen(text); len && strchr(" \t", text[len - 1]);)
        text[--len] = '\0';
    return text;
}
