// The flags that say where source code is, which server and view take.
#pragma once

#include "cli/options.h"
#include "server/server.h"

struct source_flags {
    string_list folders;
    const char *url_template;
};

// clang-format off
#define SOURCE_FLAGS(f) FLAGS(                                                                     \
    {"source-dir", .value_name = "DIR", .list = &(f).folders,                                      \
     .help = "source code, which every reader may then see; may be repeated"},                     \
    {"source-url", .value_name = "URL", .text = &(f).url_template,                                 \
     .help = "a link to a line of source, with {file} and {line} in it"})
// clang-format on

/** The result points into `flags`. */
static inline struct source_settings source_flags_settings(const struct source_flags *flags)
{
    return (struct source_settings){{(const char **)flags->folders.items, flags->folders.len},
                                    flags->url_template};
}

static inline void source_flags_deinit(struct source_flags *flags)
{
    vec_deinit(&flags->folders);
}
