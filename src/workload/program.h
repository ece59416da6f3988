// What a person would call the program that a process runs.
#pragma once

#include "base/buf.h"

/** The words of a command line, each followed by a NUL, except perhaps the last. */
struct command_line {
    const char *data;
    size_t len;
};

/**
 * Appends the executable's name, or for an interpreter or a virtual machine that of its script,
 * module, class or archive. Both arguments may hold anything.
 */
void program_name(const char *executable, struct command_line command, struct buf *out);
