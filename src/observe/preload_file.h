// The preload library, which is inside our binary, as a file that the loader can map.
#pragma once

#include "base/buf.h"

/** Appends the file's path. It outlasts us, since a daemon that we started may exec at any time. */
struct pyro_error *preload_file_install(bool only_in_memory, struct buf *path);

/** The same for another library. */
struct pyro_error *preload_file_install_other(const void *library, size_t len, struct buf *path);

/** Opens the file that a shell would run for this name, or returns -1. */
int preload_open_program(const char *program);

/** Says why the loader would not put the library into a program, if that is plain from its file. */
struct pyro_error *preload_check_program(const char *program);
