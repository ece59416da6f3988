// Small files of /proc that are read again and again. Reading costs far less than opening.
#pragma once

#include "base/macros.h"

/** Opens a path that is given as for printf(). Gives -1 on failure. */
PRINTF_LIKE(1, 2) int proc_file_open(const char *format, ...);

/** Reads the start of the file afresh, as a C string. False, and "", if its process has gone. */
bool proc_file_read(int fd, char *text, size_t size);

/** Returns a field of a `stat` file as a number, by its number in proc(5), from 4 on; or 0. */
uint64_t proc_stat_field(const char *stat, int number);
