// The subcommands. Each cmd_*.c defines one with COMMAND(), and main() finds them all.
#pragma once

#include "base/error.h"

struct command {
    const char *name;
    const char *summary; // NULL keeps an internal command out of the help

    /**
     * `argv` starts after the command's name and ends with NULL. A returned error is printed as one
     * line, and the exit status is then *status if that was set, 2 for PYRO_ERROR_INVALID, else 1.
     * A negative *status ends the process by that signal.
     */
    struct pyro_error *(*run)(char **argv, int *status);
};

#define COMMAND(run_function, name_, summary_)                                                     \
    static const struct command command_##run_function = {name_, summary_, run_function};          \
    __attribute__((                                                                                \
        used, section("pyro_commands"))) static const struct command *const entry_##run_function = \
        &command_##run_function
