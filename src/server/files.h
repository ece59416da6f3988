// Files that someone wants to look at, or to save.
#pragma once

#include "format/format.h"
#include "server/server.h"

/** Whatever is wrong with the file is PYRO_ERROR_INVALID. */
struct pyro_error *server_read_file(const struct server *server, const void *data, size_t len,
                                    struct pyro_profile **out);

/** As format_of_path(), and knows .tree and .trie too. */
struct pyro_error *format_of_export(const char *name, enum profile_format *out);
