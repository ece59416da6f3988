// Bytes to profiles and back, for callers that do not care which format.
#pragma once

#include "base/buf.h"
#include "base/log.h"
#include "format/profile_list.h"

enum profile_format {
    PROFILE_FORMAT_PPROF = 1, // written gzipped
    PROFILE_FORMAT_FOLDED,
    PROFILE_FORMAT_SPEEDSCOPE,
    PROFILE_FORMAT_TREE,
    PROFILE_FORMAT_TRIE,

    // Only written.
    PROFILE_FORMAT_SVG,
    PROFILE_FORMAT_HTML,

    // Only read.
    PROFILE_FORMAT_LINES,
    PROFILE_FORMAT_JFR,
    PROFILE_FORMAT_PERF_SCRIPT,
    PROFILE_FORMAT_CPUPROFILE,
    PROFILE_FORMAT_OTLP,
    PROFILE_FORMAT_FLAMEBEARER,
};

struct read_options {
    enum profile_format format; // 0: recognise it from the content
    const struct log *log;      // is told when that took a guess
    /** The labels that Pyroscope's Java agent sends beside a JFR recording, gzipped or not. */
    const void *jfr_labels;
    size_t jfr_labels_len;
};

struct write_options {
    /** The column for formats that hold only one. NULL: see format_pick_column(). */
    const char *sample_type;
    /** Shown by formats that have a heading. NULL: a plain one. */
    const char *title;
    /** For profile_file_write(). 0: the file's ending picks it. */
    enum profile_format format;
};

/** Picks the format to write from a file name's ending. The error lists the endings. */
struct pyro_error *format_of_path(const char *path, enum profile_format *out);

/** Returns the length of the ending that picks a format, or 0. */
size_t format_ending_len(const char *path);

/** Finds a format that can be read by its name, such as "lines". The error lists the names. */
struct pyro_error *format_of_name(const char *name, enum profile_format *out);

/** Appends the profiles in bytes that may be gzipped, and says which format those were in. */
struct pyro_error *format_read_all(const void *data, size_t len, const struct read_options *options,
                                   profile_list *out, enum profile_format *format);

/** Recognises the format from the content, gzipped or not, and reads it as one profile. */
struct pyro_error *format_read(const void *data, size_t len, struct pyro_profile **out);

/**
 * Gives the column that format_write() uses. Without a `sample_type` it is the one that the profile
 * names as its default, or else the last that is not empty.
 */
struct pyro_error *format_pick_column(const struct pyro_profile *profile, const char *sample_type,
                                      size_t *column);

/** Appends the profile to `out`. `options` may be NULL. */
struct pyro_error *format_write(const struct pyro_profile *profile, enum profile_format format,
                                const struct write_options *options, struct buf *out);
