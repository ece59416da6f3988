// The flags of Pyroscope 0.37's server that have no meaning here. They are accepted, so that its
// command lines, variables and files still start a server.
#pragma once

#include "cli/options.h"

struct old_flags {
    struct flag *table; // for the parser
    struct old_value *values;
};

struct pyro_error *old_flags_init(struct arena *arena, struct old_flags *out);

/** Warns about those that were set. One that turns on authentication is an error. */
struct pyro_error *old_flags_check(const struct old_flags *flags, const struct log *log);
