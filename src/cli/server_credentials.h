// The list under `credentials` in the server's file.
#pragma once

#include "format/yaml.h"
#include "server/auth.h"

/** Relative paths start at `folder`. The strings live in `arena`. Errors name the line. */
struct pyro_error *server_credentials_read(const struct yaml_node *list, const char *folder,
                                           struct arena *arena, struct auth *out);
