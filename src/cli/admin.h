// What the subcommands of `pyrometer admin` share.
#pragma once

#include "cli/options.h"

#define FLAG_TABLES(...) ((const struct flag *const[]){__VA_ARGS__, NULL})

/** Parses the arguments, which must hold `word_count` words besides the flags. */
struct pyro_error *admin_parse(const struct usage *usage, char **argv, size_t word_count,
                               struct arguments *out);

// These work on a store, and need no server.
struct pyro_error *admin_check(char **argv);
struct pyro_error *admin_backup(char **argv);
struct pyro_error *admin_migrate(char **argv);
