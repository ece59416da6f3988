// Whole-file and descriptor I/O that retries interruptions and names the file in its errors.
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/** Appends everything up to the end of `fd`. More than `limit` bytes is PYRO_ERROR_LIMIT. */
struct pyro_error *fd_read_all(int fd, size_t limit, struct buf *out);

/** Reads exactly `len` bytes at `offset`. A file that ends sooner is PYRO_ERROR_CORRUPT. */
struct pyro_error *fd_read_at(int fd, uint64_t offset, void *out, size_t len);

struct pyro_error *fd_write_all(int fd, const void *data, size_t len);

/** Returns a file in memory that holds these bytes, or -1. */
int fd_of_bytes(const void *data, size_t len);

/** Appends a file's content. More than `limit` bytes is PYRO_ERROR_LIMIT. */
struct pyro_error *file_read(const char *path, size_t limit, struct buf *out);

/** Creates a folder and its missing parents. */
struct pyro_error *dir_create(const char *path, mode_t mode);

/** Returns what follows the last slash. */
const char *path_basename(const char *path);
