#include "query/sample_reader.h"

#include "base/prefault.h"
#include "query/ids.h"
#include "query/late_names.h"
#include "query/lens.h"

static bool filters_by_span(const struct query *query)
{
    return query->filter.span_ids.len || query->filter.trace_ids.len;
}

bool filters_by_id(const struct query *query)
{
    return filters_by_span(query) || query->filter.profile_ids.len;
}

static bool filters_by_name(const struct sample_filter *filter)
{
    return filter->call_site.len || filter->other_than.len || filter->lens.focus;
}

bool filters_samples(const struct query *query)
{
    return filters_by_span(query) || filters_by_name(&query->filter);
}

static struct pyro_error *parse_ids(const struct sample_filter *filter, struct intern *ids)
{
    if (filter->span_ids.len && filter->trace_ids.len)
        return error_new(PYRO_ERROR_INVALID, "select either spans or traces, not both");
    struct span_ids sizes;
    TRY(hex_ids_parse(filter->span_ids, sizeof sizes.span, "span", ids));
    return hex_ids_parse(filter->trace_ids, sizeof sizes.trace, "trace", ids);
}

struct pyro_error *sample_filter_check(const struct sample_filter *filter)
{
    AUTO(intern_deinit) struct intern ids = {0};
    TRY(lens_check(&filter->lens));
    return parse_ids(filter, &ids);
}

struct pyro_error *sample_reader_init(struct sample_reader *reader, struct store_view *view,
                                      uint32_t bundle, const struct query *query,
                                      struct meter *meter)
{
    *reader = (struct sample_reader){query, meter, {view}};
    TRY(parse_ids(&query->filter, &reader->ids));
    TRY(store_reader_open(&reader->store, bundle));
    // Besides the sums, a merge needs several times as much to name and fold them.
    TRY(meter_set(meter, METER_DICTIONARY, 8 * reader->store.stack_count * sizeof(int64_t)));
    reader->sums = calloc_prefaulted(reader->store.stack_count, sizeof(int64_t));
    return reader->sums ? NULL : error_no_memory();
}

void sample_reader_deinit(struct sample_reader *reader)
{
    call_table_deinit(&reader->moved);
    call_table_deinit(&reader->built);
    dictionary_deinit(&reader->named);
    store_reader_deinit(&reader->store);
    intern_deinit(&reader->ids);
    vector_deinit(&reader->vector);
    free(reader->sums);
}

static bool has_wanted_id(const struct sample_reader *reader, const struct span_ids *ids)
{
    return INTERN_NONE != (reader->query->filter.span_ids.len
                               ? intern_find(&reader->ids, ids->span, sizeof ids->span)
                               : intern_find(&reader->ids, ids->trace, sizeof ids->trace));
}

static struct pyro_error *read_pairs(struct sample_reader *reader,
                                     const struct stored_profile *profile)
{
    struct vector *vector = &reader->vector;
    vector->pairs.len = vector->spans.len = 0;
    if (!filters_by_span(reader->query))
        return store_reader_pairs(&reader->store, profile, vector);
    TRY(store_reader_spans(&reader->store, profile, vector));
    vec_each (span, &vector->spans)
        if (has_wanted_id(reader, &span->ids) &&
            !vec_push(&vector->pairs, (struct vector_pair){span->stack, span->value}))
            return error_no_memory();
    return NULL;
}

static int64_t weigh(int64_t value, double weight)
{
    if (weight == 1)
        return value;
    double product = (double)value * weight;
    product += product < 0 ? -0.5 : 0.5;
    return product >= 0x1p63 ? INT64_MAX : product <= -0x1p63 ? INT64_MIN : (int64_t)product;
}

struct pyro_error *sample_reader_add(struct sample_reader *reader, const struct chosen *chosen)
{
    TRY(limits_check_time(reader->meter->limits));
    int64_t whole_weight = weigh(1, chosen->weight), *sums = reader->sums;
    if ((double)whole_weight == chosen->weight && !filters_by_span(reader->query))
        return store_reader_add(&reader->store, &chosen->profile, whole_weight, sums);
    TRY(read_pairs(reader, &chosen->profile));
    vec_each (pair, &reader->vector.pairs)
        sums[pair->stack] = add_saturating(sums[pair->stack], weigh(pair->value, chosen->weight));
    return NULL;
}

struct pyro_error *sample_reader_dictionary(struct sample_reader *reader,
                                            const struct dictionary **out)
{
    if (!reader->named.symbols) {
        TRY(store_reader_lines(&reader->store, out));
        TRY(late_names_apply(reader->store.view, reader->query->tenant,
                             (struct used_stacks){*out, reader->sums}, &reader->named));
    }
    *out = reader->named.symbols ? &reader->named : *out;
    return NULL;
}

struct pyro_error *sample_reader_has_late_names(struct sample_reader *reader, bool *out)
{
    const struct block_index *index = reader->store.bundle->index;
    *out = !index;
    for (size_t i = 0; !*out && i < index->build_ids.len; i++)
        TRY(late_names_exist(reader->store.view->store, reader->query->tenant,
                             index->build_ids.items[i], out));
    return NULL;
}

struct pyro_error *sample_reader_calls(struct sample_reader *reader, const struct call_table **out)
{
    const struct sample_filter *filter = &reader->query->filter;
    bool has_late_names;
    *out = NULL;
    TRY(sample_reader_has_late_names(reader, &has_late_names));
    if (!has_late_names && !lens_renames(&filter->lens))
        TRY(store_reader_calls(&reader->store, out));
    if (!*out) {
        const struct dictionary *dictionary;
        TRY(sample_reader_dictionary(reader, &dictionary));
        TRY(lens_name_calls(&filter->lens, dictionary, reader->sums, &reader->built));
        *out = &reader->built;
    }
    if (lens_moves_calls(&filter->lens)) {
        TRY(lens_move_calls(&filter->lens, *out, reader->sums, &reader->moved));
        *out = &reader->moved;
    }
    return keep_call_site(filter, *out, reader->sums);
}

struct pyro_error *sample_reader_lines(struct sample_reader *reader, const struct dictionary **out)
{
    if (filters_by_name(&reader->query->filter))
        TRY(sample_reader_calls(reader, &(const struct call_table *){0}));
    return sample_reader_dictionary(reader, out);
}

// The profiles are all of one bundle.
static struct pyro_error *filter_totals_in(struct selection *selection, const struct query *query,
                                           struct meter *meter, struct chosen *profiles,
                                           size_t count)
{
    AUTO(sample_reader_deinit) struct sample_reader reader = {0};
    TRY(sample_reader_init(&reader, &selection->view, profiles->profile.bundle, query, meter));
    int64_t *is_kept = reader.sums;
    for (size_t stack = 0; stack < reader.store.stack_count; stack++)
        is_kept[stack] = true;
    if (filters_by_name(&query->filter))
        TRY(sample_reader_calls(&reader, &(const struct call_table *){0}));
    for (struct chosen *chosen = profiles; chosen < profiles + count; chosen++) {
        TRY(limits_check_time(meter->limits));
        TRY(read_pairs(&reader, &chosen->profile));
        int64_t total = 0;
        vec_each (pair, &reader.vector.pairs)
            total = add_saturating(total, is_kept[pair->stack] ? pair->value : 0);
        chosen->profile.total = total;
    }
    return NULL;
}

struct pyro_error *filter_totals(struct selection *selection, const struct query *query,
                                 struct meter *meter)
{
    if (!filters_samples(query))
        return NULL;
    TRY(sample_filter_check(&query->filter));
    selection_sort_for_reading(selection);
    struct chosen *all = selection->profiles.items;
    for (size_t first = 0, end = 0; first < selection->profiles.len; first = end) {
        while (end < selection->profiles.len &&
               all[end].profile.bundle == all[first].profile.bundle)
            end++;
        TRY(filter_totals_in(selection, query, meter, all + first, end - first));
    }
    return NULL;
}
