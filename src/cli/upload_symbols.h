// `pyrometer upload --symbols FILE`: sends the names in a binary or a debug file to a server.
#pragma once

#include "agent/remote.h"
#include "base/log.h"

/** Reads an ELF file, uploads its table of names, and says in one line of `log` what came of it. */
struct pyro_error *upload_symbols(const struct remote_server *remote, const char *path,
                                  const struct log *log);
