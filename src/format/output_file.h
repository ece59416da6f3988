// Where a result goes: a file that is replaced whole or not at all, or a stream.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

struct output_file {
    char path[PATH_MAX]; // with symbolic links followed
    int descriptor;      // for "-", /dev/stdout and their like; else -1
    mode_t mode;         // of what is there now; 0 if nothing is
};

/** Finds what `path` leads to, changing nothing. */
struct pyro_error *output_file_find(const char *path, struct output_file *out);

/** Whether it is a descriptor, a pipe or a device. */
bool output_file_is_stream(const struct output_file *file);

/** Finds whether writing would be refused, leaving nothing behind. */
struct pyro_error *output_file_check(const struct output_file *file);

struct pyro_error *output_file_write(const struct output_file *file, const void *data, size_t len);
