// The questions that the store answers.
//
// Ownership: results live in the `arena` that is passed in, and do not point into the store.
// Threads: any, at the same time as each other and as uploads. The calls block on the disk.
// Errors: PYRO_ERROR_INVALID and PYRO_ERROR_LIMIT blame the request. No data is not an error.
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/buf.h"
#include "profile/call_tree.h"
#include "profile/origin.h"
#include "profile/series_labels.h"

struct store;

struct string_list {
    const char **items;
    size_t len;
};

/** How profiles add up. docs/querier-api.md defines the averages. */
enum query_arithmetic {
    QUERY_SUM,

    /** For in-use types, the mean over time of the sum over instances. For others, the sum. */
    QUERY_AVERAGE_IN_USE,

    /** A merge is the sum divided by the number of profiles in it. Timelines are sums. */
    QUERY_DIVIDE_BY_PROFILES,
};

enum frame_grouping {
    FRAMES_BY_FUNCTION,
    FRAMES_BY_FILE,
    FRAMES_BY_MODULE
};

/** Reshapes stacks, in the order of these fields. A zeroed one changes nothing. */
struct lens {
    const char *hide; // a regex; frames whose name, file or module it matches are left out
    enum frame_grouping grouping;

    /** In place of those two: names this function's frames "LINE FILE", and all others "". */
    const char *lines_of;

    /** Keeps the stacks that have this frame, from where it is first called. */
    const char *focus;
    bool keeps_callers; // those stacks up to there, and not from there

    bool collapses_recursion; // a call of a function that is on the stack goes back to that frame
};

/** Narrows a merge or a timeline to some samples. An empty list allows all. */
struct sample_filter {
    struct lens lens;                       // only for answers that have names, and no lines
    struct string_list call_site;           // the functions that a stack starts with, from the root
    struct string_list other_than;          // if any: it goes on from there, but not to these
    struct string_list span_ids, trace_ids; // 16 and 32 hex digits; not both
    struct string_list profile_ids;         // of exemplars
};

/** What one request may spend. Zero sets no limit. */
struct query_limits {
    int64_t started_ns, timeout_ns; // by clock_monotonic_ns()
    int64_t client_deadline_ns;
    size_t memory_bytes;
    const atomic_bool *is_abandoned;
};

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

    /** If set, picks among the selectors' series in place of the type, which only names results. */
    bool (*accepts)(void *context, struct series_labels labels);
    void *accepts_context;

    enum query_arithmetic arithmetic;
    bool avoids_rollups; // which changes no answer, as the tests check
    struct sample_filter filter;
    struct query_limits limits;
};

/** Whether the query's answers are means over time. */
bool query_averages_over_time(const struct query *query);

/** For an encoding that the query's own accounting does not foresee: refuses it if too large. */
struct pyro_error *query_check_answer_size(const struct query *query, size_t bytes);

/** Deletes the profiles of the query's tenant, selectors and range, whatever their type. */
struct pyro_error *query_delete(struct store *store, const struct query *query);

// Lists. Each is sorted and has no duplicates.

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

/** What a merge would have to read. */
struct query_cost {
    uint64_t series, profiles, bundles, bytes;
};

struct pyro_error *query_cost(struct store *store, const struct query *query,
                              struct query_cost *out);

// Timelines.

struct timeline_options {
    int64_t step_ms; // at least 1
    const char *const *group_by;
    size_t group_by_count;
    int64_t limit; // the most timelines to return; 0 for all
    bool with_exemplars;
    bool divides_by_profiles; // the caller will, so order the timelines by point_mean()
};

/** The upload that adds the most to a point. */
struct exemplar {
    const char *profile_id; // a UUID, for sample_filter
    int64_t time_ms, value;
    struct series_labels labels;    // that all its series in the group have, but for group_by
    const char *span_id, *trace_id; // in a heatmap; else NULL
};

struct timeline_point {
    int64_t time_ms, value;
    int64_t profile_count;           // 0 in a mean over time
    const struct exemplar *exemplar; // or NULL
};

/** Returns the mean of the totals of a point's profiles. A mean over time is left as it is. */
static inline double point_mean(const struct timeline_point *point)
{
    return (double)point->value / (double)MAX(point->profile_count, 1);
}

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
 * A mean over time is that of the same span. Points without a profile are left out.
 */
struct pyro_error *query_timelines(struct store *store, const struct query *query,
                                   const struct timeline_options *options, struct arena *arena,
                                   struct timeline_list *out);

// Merges.

/** Makes a zeroed tree the finished and untrimmed merge. */
struct pyro_error *query_call_tree(struct store *store, const struct query *query,
                                   struct call_tree *tree);

/** The same, trimmed as for a flame graph. That is far quicker than trimming it afterwards. */
struct pyro_error *query_trimmed_tree(struct store *store, const struct query *query,
                                      int64_t max_nodes, struct call_tree *tree);

/**
 * Makes `count` zeroed trees, one or two, the trimmed merges of as many queries. A node that is a
 * large share of either is kept in both. Inverted, a stack starts at its leaf, and so does the
 * filter's call site.
 */
struct pyro_error *query_graphs(struct store *store, const struct query *queries, size_t count,
                                int64_t max_nodes, bool is_inverted, struct call_tree *trees);

enum {
    FLAME_GRAPH_DEFAULT_NODES = 8192,
    FLAME_GRAPH_MAX_NODES = 1048576
};

/** Refuses a node limit that is negative or above FLAME_GRAPH_MAX_NODES. */
struct pyro_error *query_check_max_nodes(int64_t max_nodes);

/**
 * One depth's nodes from the left, as four values each: gap, total, self, index into `names`. A
 * diff has seven: gap, total and self of the left side, those of the right, and the index.
 */
struct flame_level {
    int64_t *values;
    size_t len; // of values
};

struct flame_graph {
    struct string_list names;   // the first is "total"; they are not sorted
    struct flame_level *levels; // never none: level 0 holds the root alone
    size_t level_count;
    int64_t total, max_self;
    int64_t left_total, right_total; // of a diff, whose `total` is their sum
};

/** Nodes smaller than the `max_nodes`-th largest collapse into "other". 0 means the default. */
struct pyro_error *query_flame_graph(struct store *store, const struct query *query,
                                     int64_t max_nodes, struct arena *arena,
                                     struct flame_graph *out);

/** As query_flame_graph(), for a finished tree, which it trims. */
struct pyro_error *flame_graph_of_tree(struct call_tree *tree, int64_t max_nodes,
                                       struct arena *arena, struct flame_graph *out);

/** Gives the union of two merges. A node's size is that of its larger side. Types may differ. */
struct pyro_error *query_flame_diff(struct store *store, const struct query *left,
                                    const struct query *right, int64_t max_nodes,
                                    struct arena *arena, struct flame_graph *out);

/** As query_flame_diff(), for finished trees. */
struct pyro_error *flame_diff_of_trees(const struct call_tree *left, const struct call_tree *right,
                                       int64_t max_nodes, struct arena *arena,
                                       struct flame_graph *out);

struct top_function {
    const char *name;
    int64_t self, total;       // a function counts once in a stack, however often it recurses
    const char *file, *module; // "" if unknown, or not asked for
    enum code_kind kind;
};

struct top_functions {
    struct top_function *items; // the largest self first, then the largest total, then by name
    size_t len;
    size_t function_count; // before the limit
    int64_t total;
    int64_t matched; // the total of the stacks in which the search finds a name
};

struct top_options {
    size_t limit;       // 0 keeps all
    const char *search; // a regex, or NULL
    bool with_origins;
};

/** Ranks the functions of the whole merge, which no node limit has trimmed. */
struct pyro_error *query_top_functions(struct store *store, const struct query *query,
                                       struct top_options options, struct arena *arena,
                                       struct top_functions *out);

/** Makes a profile of the query's type from a tree. Free it with profile_destroy(). */
struct pyro_error *query_profile_of_tree(const struct query *query, const struct call_tree *tree,
                                         struct pyro_profile **out);

/**
 * Merges into a profile of the one sample type, with files, lines, mappings and build ids. Its time
 * is the query's end. Free it with profile_destroy().
 */
struct pyro_error *query_profile(struct store *store, const struct query *query,
                                 struct pyro_profile **out);

/** A zeroed one changes nothing. */
struct profile_shape {
    int64_t max_nodes; // a stack ends in "other" where a flame graph of this size would

    // For Go's profile-guided optimisation.
    uint32_t leaf_locations; // the most to keep of a stack
    bool ignores_leaf_line;

    /** Wraps build ids in the JSON from which Grafana finds a service's source code. */
    bool links_source;
};

struct pyro_error *query_shaped_profile(struct store *store, const struct query *query,
                                        const struct profile_shape *shape,
                                        struct pyro_profile **out);
