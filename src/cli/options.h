// Command-line flags, each also settable as PYROMETER_NAME or PYROSCOPE_NAME in the environment.
//
// A flag takes one or two dashes, and its value after "=" or as the next argument. A boolean takes
// a value only after "=". A flag wins over a variable, and a variable over a file, and
// that over the default.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/log.h"
#include "base/vec.h"

typedef VEC(char *) string_list;

/** One flag. Set exactly one target, and put the default in it beforehand. */
struct flag {
    const char *name;       // one that ends in a dot takes every name that starts with it
    char letter;            // a short alias, as in -o
    const char *value_name; // for the help, such as "URL"
    const char *help;       // NULL keeps the flag out of the help
    const char *variable;   // one more environment variable that sets it

    bool *boolean;
    const char **text;
    int64_t *integer;
    int64_t *duration_ns;
    string_list *list; // repeatable; a variable holds the items separated by commas

    int64_t min, max; // bounds of an integer or a duration, unless both are 0
};

/** A table of flags that ends with a zeroed one. Commands combine tables that they share. */
#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})

/** A flag's value from a file. */
struct setting {
    const char *name;
    char *value;
    const char *place; // for messages, such as "server.yml: line 3"
};
typedef VEC(struct setting) setting_list;

struct arguments;

struct usage {
    const char *command;              // "exec"
    const char *synopsis;             // "[flags] COMMAND..."
    const char *description;          // a paragraph
    const struct flag *const *tables; // ends with NULL
    bool runs_program;                // flags end at the first other argument

    /** If set, it is called with `file` once the flags and the variables have been applied. */
    struct pyro_error *(*read_file)(void *file, struct arguments *arguments, setting_list *out);
    void *file;
    bool refuses_unknown_settings; // in the file, which are otherwise passed over with a warning
};

/** What every command gets from its arguments, besides its own flags. */
struct arguments {
    string_list rest;     // what was not a flag, followed by a NULL that `len` does not count
    struct log log;       // set by --log-level and --no-logging; writes to stderr
    bool helped;          // --help was answered: do nothing more
    struct arena strings; // holds list items that came from variables
};

/** `argv` starts after the command's name. `out` must be zeroed. The caller frees list targets. */
struct pyro_error *options_parse(const struct usage *usage, char **argv, struct arguments *out);
void arguments_deinit(struct arguments *arguments);
