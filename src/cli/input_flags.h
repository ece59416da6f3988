// The flags that say how to read profile files, which convert and upload take.
#pragma once

#include "cli/options.h"
#include "format/format.h"

struct input_flags {
    const char *format, *jfr_labels;
};

// clang-format off
#define INPUT_FLAGS(f) FLAGS(                                                                      \
    {"input-format", .value_name = "NAME", .text = &(f).format,                                    \
     .help = "lines, trie, tree or another, where the content cannot tell"},                       \
    {"jfr-labels", .value_name = "FILE", .text = &(f).jfr_labels,                                  \
     .help = "the labels that the Java agent sends beside a JFR recording"})
// clang-format on

#define INPUT_FORMATS                                                                              \
    "pprof, JFR, OTLP, speedscope, a V8 .cpuprofile, \"perf script\" text, folded\n"               \
    "stacks, lines, a tree or a trie, gzipped or not; - is stdin."

/** The result points into `storage`, which must be empty. */
struct pyro_error *input_flags_options(const struct input_flags *flags, const struct log *log,
                                       struct buf *storage, struct read_options *out);
