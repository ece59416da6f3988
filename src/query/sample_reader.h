// Reads stored profiles through a query's filters on spans, traces and call sites.
#pragma once

#include "query/selection.h"
#include "store/read.h"

struct sample_reader {
    const struct query *query;
    struct meter *meter;
    struct store_reader store;
    struct intern ids;    // of the spans or the traces to keep
    struct vector vector; // of the profile in hand
    int64_t *sums;        // by the bundle's stacks

    struct dictionary named; // its dictionary with late names, if it has gained any
    struct call_table built; // unless a block's own will do
    struct call_table moved; // by the lens
};

/** Opens one bundle, with zeroed sums. `reader` must be zeroed. */
struct pyro_error *sample_reader_init(struct sample_reader *reader, struct store_view *view,
                                      uint32_t bundle, const struct query *query,
                                      struct meter *meter);
void sample_reader_deinit(struct sample_reader *reader);

/** Refuses ids of spans or traces that are malformed, and a lens that is. */
struct pyro_error *sample_filter_check(const struct sample_filter *filter);

/** Adds the values of a profile's wanted spans or traces, times its weight, to the sums. */
struct pyro_error *sample_reader_add(struct sample_reader *reader, const struct chosen *chosen);

// These give what names the stacks that have a sum, and zero the sums of those that are not under
// the query's call site or focus.
struct pyro_error *sample_reader_lines(struct sample_reader *reader, const struct dictionary **out);
struct pyro_error *sample_reader_calls(struct sample_reader *reader, const struct call_table **out);

/** As sample_reader_lines(), but leaves the sums alone. */
struct pyro_error *sample_reader_dictionary(struct sample_reader *reader,
                                            const struct dictionary **out);

/** Sets *out if uploaded symbols may name frames of the bundle, so that its stored names are stale.
 */
struct pyro_error *sample_reader_has_late_names(struct sample_reader *reader, bool *out);

/** Whether the query leaves out some of a profile's samples. */
bool filters_samples(const struct query *query);

/** Whether it needs to know which upload or span a value came from. */
bool filters_by_id(const struct query *query);

/** Replaces the totals of the selected profiles by those of their samples that the query keeps. */
struct pyro_error *filter_totals(struct selection *selection, const struct query *query,
                                 struct meter *meter);
