// Profiles in files that the user names. Errors name the file.
//
// These go by the file system user id alone, so a caller under sudo can act as the invoking user.
#pragma once

#include "format/format.h"

/** Reads a file as format_read_all() does. "-" is standard input. */
struct pyro_error *profile_file_read(const char *path, const struct read_options *options,
                                     profile_list *out, enum profile_format *format);

/** Finds now whether profile_file_write() would refuse `path`. It leaves nothing behind. */
struct pyro_error *profile_file_check(const char *path);

/**
 * Writes the format that the name's ending picks. A file is replaced whole or not at all, and a
 * symbolic link is followed. "-" is standard output; that, and a pipe or device whose name has no
 * known ending, gets folded text. `options` may be NULL.
 */
struct pyro_error *profile_file_write(const struct pyro_profile *profile, const char *path,
                                      const struct write_options *options);

/**
 * Appends the name of one of several kinds' files: "app.pb.gz" and "heap" give "app.heap.pb.gz".
 * A name without a known ending, such as "-", stays as it is.
 */
struct pyro_error *profile_file_name_of_kind(const char *path, const char *kind, struct buf *out);
