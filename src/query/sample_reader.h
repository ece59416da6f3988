// Reads stored profiles through a query's filters on spans, traces and call sites.
#pragma once

#include "query/selection.h"
#include "store/read.h"

struct sample_reader {
    const struct query *query;
    struct meter *meter;
    struct store_reader store;
    struct intern ids;       // of the spans or the traces to keep
    vector_entries entries;  // of the profile in hand
    struct dictionary named; // the open dictionary with late names, if it has gained any
};

/** `reader` must be zeroed. Refuses ids that are malformed. */
struct pyro_error *sample_reader_init(struct sample_reader *reader, struct store *store,
                                      const struct query *query, struct meter *meter);
void sample_reader_deinit(struct sample_reader *reader);

/** Opens a dictionary, and gives zeroed sums for its stacks, which the caller frees. */
struct pyro_error *sample_reader_open(struct sample_reader *reader, uint64_t dictionary,
                                      int64_t **sums);

/** Adds the values of a profile's wanted spans or traces, times `weight`, to sums[stack]. */
struct pyro_error *sample_reader_add(struct sample_reader *reader,
                                     const struct catalog_profile *profile, double weight,
                                     int64_t *sums);

/**
 * Gives the dictionary by which to name the stacks that have a sum, valid until the next call, and
 * zeroes the sums of the stacks that are not under the query's call site.
 */
struct pyro_error *sample_reader_name(struct sample_reader *reader, int64_t *sums,
                                      const struct dictionary **out);

static inline size_t sample_reader_stack_count(const struct sample_reader *reader)
{
    return dictionary_stack_count(reader->store.dictionary);
}

/** Whether the query leaves out some of a profile's samples. */
bool filters_samples(const struct query *query);

/** Replaces the totals of the selected profiles by those of their samples that the query keeps. */
struct pyro_error *filter_totals(struct selection *selection, struct store *store,
                                 const struct query *query, struct meter *meter);
