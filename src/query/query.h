// The questions that the store answers.
//
// Ownership: results live in the `arena` that is passed in, and do not point into the store.
// Threads: any, at the same time as each other and as uploads. The calls block on the disk.
// Errors: PYRO_ERROR_INVALID and PYRO_ERROR_LIMIT blame the request. No data is not an error.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "profile/profile.h"
#include "profile/series_labels.h"

struct store;

/** Which profiles a question is about. */
struct query {
    const char *tenant;

    /** A type's ID. Merges and timelines need one; for lists, NULL or "" means every type. */
    const char *profile_type;

    /** Selectors such as {service_name="api",pod=~"a.*"}, all of which must match. "" is {}. */
    const char *const *selectors;
    size_t selector_count;

    /** Since the Unix epoch, and both inclusive. 0 and INT64_MAX cover all time. */
    int64_t start_ms, end_ms;

    /** If set, gets one line for each damaged file whose data the answer lacks. */
    struct buf *warnings;
};

// Lists. Each is sorted and has no duplicates.

struct string_list {
    const char **items;
    size_t len;
};

struct series_list {
    struct series_labels *items; // each sorted by name
    size_t len;
};

/** Lists IDs, which profile/profile_type.h splits. */
struct pyro_error *query_profile_types(struct store *store, const struct query *query,
                                       struct arena *arena, struct string_list *out);

/** Includes the names that start with "__". */
struct pyro_error *query_label_names(struct store *store, const struct query *query,
                                     struct arena *arena, struct string_list *out);

struct pyro_error *query_label_values(struct store *store, const struct query *query,
                                      const char *name, struct arena *arena,
                                      struct string_list *out);

/** Lists label sets, cut down to `names` unless there are none. */
struct pyro_error *query_series(struct store *store, const struct query *query,
                                const char *const *names, size_t name_count, struct arena *arena,
                                struct series_list *out);

struct profile_stats {
    bool has_data;
    int64_t oldest_ms, newest_ms; // 0 without data
};

struct pyro_error *query_profile_stats(struct store *store, const char *tenant,
                                       struct profile_stats *out);

// Timelines.

struct timeline_options {
    int64_t step_ms; // at least 1
    const char *const *group_by;
    size_t group_by_count;
    int64_t limit; // the most timelines to return; 0 for all
};

struct timeline_point {
    int64_t time_ms, value;
};

struct timeline {
    struct series_labels labels;   // those of group_by that the group has, sorted by name
    struct timeline_point *points; // in order of time
    size_t point_count;
    int64_t total;
};

struct timeline_list {
    struct timeline *items; // the largest total first, then by labels
    size_t len;
};

/**
 * Points lie at t = start + k * step, up to the end, and sum the profiles stamped in (t - step, t].
 * Points without a profile are left out.
 */
struct pyro_error *query_timelines(struct store *store, const struct query *query,
                                   const struct timeline_options *options, struct arena *arena,
                                   struct timeline_list *out);

// Merges. Each is the plain sum of the profiles in range.

enum {
    FLAME_GRAPH_DEFAULT_NODES = 8192,
    FLAME_GRAPH_MAX_NODES = 1048576
};

/** One depth's nodes from the left, as four values each: gap, total, self, index into `names`. */
struct flame_level {
    int64_t *values;
    size_t len; // of values
};

struct flame_graph {
    struct string_list names;   // the first is "total"; they are not sorted
    struct flame_level *levels; // never none: level 0 holds the root alone
    size_t level_count;
    int64_t total, max_self;
};

/** Nodes smaller than the `max_nodes`-th largest collapse into "other". 0 means the default. */
struct pyro_error *query_flame_graph(struct store *store, const struct query *query,
                                     int64_t max_nodes, struct arena *arena,
                                     struct flame_graph *out);

struct top_function {
    const char *name;
    int64_t self, total; // a function counts once in a stack, however often it recurses
};

struct top_functions {
    struct top_function *items; // the largest self first, then the largest total, then by name
    size_t len;
    size_t function_count; // before the limit
    int64_t total;
};

/** Ranks the functions of the whole merge, which no node limit has trimmed. Limit 0 keeps all. */
struct pyro_error *query_top_functions(struct store *store, const struct query *query, size_t limit,
                                       struct arena *arena, struct top_functions *out);

/**
 * Merges into a profile of the one sample type, with files, lines, mappings and build ids. Its time
 * is the query's end. Free it with profile_destroy().
 */
struct pyro_error *query_profile(struct store *store, const struct query *query,
                                 struct pyro_profile **out);
