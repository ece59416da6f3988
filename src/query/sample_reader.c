#include "query/sample_reader.h"

#include <string.h>

#include "query/ids.h"
#include "query/late_names.h"

#define OFF_SITE UINT32_MAX

static bool filters_by_id(const struct query *query)
{
    return query->filter.span_ids.len || query->filter.trace_ids.len;
}

bool filters_samples(const struct query *query)
{
    return filters_by_id(query) || query->filter.call_site.len;
}

struct pyro_error *sample_reader_init(struct sample_reader *reader, struct store *store,
                                      const struct query *query, struct meter *meter)
{
    *reader = (struct sample_reader){query, meter, {store, query->warnings}};
    const struct sample_filter *filter = &query->filter;
    if (filter->span_ids.len && filter->trace_ids.len)
        return error_new(PYRO_ERROR_INVALID, "select either spans or traces, not both");
    struct span_ids sizes;
    TRY(hex_ids_parse(filter->span_ids, sizeof sizes.span, "span", &reader->ids));
    return hex_ids_parse(filter->trace_ids, sizeof sizes.trace, "trace", &reader->ids);
}

void sample_reader_deinit(struct sample_reader *reader)
{
    dictionary_deinit(&reader->named);
    store_reader_deinit(&reader->store);
    intern_deinit(&reader->ids);
    vec_deinit(&reader->entries);
}

struct pyro_error *sample_reader_open(struct sample_reader *reader, uint64_t dictionary,
                                      int64_t **sums)
{
    TRY(store_reader_open(&reader->store, dictionary));
    size_t count = sample_reader_stack_count(reader);
    // Besides the sums, a merge needs about twice as much to fold them.
    TRY(meter_set(reader->meter, METER_DICTIONARY,
                  dictionary_bytes(reader->store.dictionary) + 3 * count * sizeof **sums));
    *sums = calloc(count, sizeof **sums);
    return *sums ? NULL : error_no_memory();
}

static bool has_wanted_id(const struct sample_reader *reader, const struct span_ids *ids)
{
    return INTERN_NONE != (reader->query->filter.span_ids.len
                               ? intern_find(&reader->ids, ids->span, sizeof ids->span)
                               : intern_find(&reader->ids, ids->trace, sizeof ids->trace));
}

static struct pyro_error *read_entries(struct sample_reader *reader,
                                       const struct catalog_profile *profile)
{
    vector_entries *entries = &reader->entries;
    if (!filters_by_id(reader->query))
        return store_reader_values(&reader->store, profile, entries);
    TRY(store_reader_spans(&reader->store, profile, entries));
    size_t kept = 0;
    vec_each (entry, entries)
        if (has_wanted_id(reader, &entry->ids))
            entries->items[kept++] = *entry;
    entries->len = kept;
    return NULL;
}

static int64_t weigh(int64_t value, double weight)
{
    if (weight == 1)
        return value;
    double product = (double)value * weight + 0.5;
    return product < 0x1p63 ? (int64_t)product : INT64_MAX;
}

struct pyro_error *sample_reader_add(struct sample_reader *reader,
                                     const struct catalog_profile *profile, double weight,
                                     int64_t *sums)
{
    TRY(limits_check_time(reader->meter->limits));
    if (!profile->total)
        return NULL;
    if (weight == 1 && !filters_by_id(reader->query))
        return store_reader_add(&reader->store, profile, sums);
    TRY(read_entries(reader, profile));
    vec_each (entry, &reader->entries)
        sums[entry->stack] = add_saturating(sums[entry->stack], weigh(entry->value, weight));
    return NULL;
}

static struct pyro_error *keep_call_site(const struct dictionary *dictionary,
                                         struct string_list site, int64_t *sums, size_t count)
{
    // For each call, how many of the site's functions lead to it.
    AUTO_FREE uint32_t *matched = calloc(dictionary->calls.nodes.len, sizeof *matched);
    if (!matched)
        return error_no_memory();
    for (size_t id = 1; id < dictionary->calls.nodes.len; id++) {
        struct trie_node call = dictionary->calls.nodes.items[id];
        uint32_t above = matched[id] = matched[call.parent];
        if (above < site.len)
            matched[id] = strcmp(frame_name(&dictionary->names, call.key), site.items[above])
                              ? OFF_SITE
                              : above + 1;
    }
    for (size_t stack = 0; stack < count; stack++)
        if (sums[stack] && matched[dictionary->call_of_stack.items[stack]] != site.len)
            sums[stack] = 0;
    return NULL;
}

struct pyro_error *sample_reader_name(struct sample_reader *reader, int64_t *sums,
                                      const struct dictionary **out)
{
    const struct query *query = reader->query;
    struct used_stacks used = {reader->store.dictionary, sums, sample_reader_stack_count(reader)};
    dictionary_deinit(&reader->named);
    reader->named = (struct dictionary){0};
    TRY(late_names_apply(reader->store.store, query->tenant, used, query->warnings,
                         &reader->named));
    *out = reader->named.symbols ? &reader->named : used.dictionary;
    struct string_list site = query->filter.call_site;
    return site.len ? keep_call_site(*out, site, sums, used.count) : NULL;
}

// The profiles all have one dictionary.
static struct pyro_error *filter_totals_in(struct sample_reader *reader, struct chosen *profiles,
                                           size_t count)
{
    AUTO_FREE int64_t *is_kept = NULL;
    TRY(sample_reader_open(reader, profiles->profile.dictionary, &is_kept));
    for (size_t stack = 0; stack < sample_reader_stack_count(reader); stack++)
        is_kept[stack] = true;
    const struct dictionary *named;
    if (reader->query->filter.call_site.len)
        TRY(sample_reader_name(reader, is_kept, &named));
    for (struct chosen *chosen = profiles; chosen < profiles + count; chosen++) {
        TRY(limits_check_time(reader->meter->limits));
        TRY(read_entries(reader, &chosen->profile));
        int64_t total = 0;
        vec_each (entry, &reader->entries)
            total = add_saturating(total, is_kept[entry->stack] ? entry->value : 0);
        chosen->profile.total = total;
    }
    return NULL;
}

struct pyro_error *filter_totals(struct selection *selection, struct store *store,
                                 const struct query *query, struct meter *meter)
{
    if (!filters_samples(query))
        return NULL;
    AUTO(sample_reader_deinit) struct sample_reader reader = {0};
    TRY(sample_reader_init(&reader, store, query, meter));
    selection_sort_for_reading(selection);
    struct chosen *all = selection->profiles.items;
    for (size_t first = 0, end = 0; first < selection->profiles.len; first = end) {
        while (end < selection->profiles.len &&
               all[end].profile.dictionary == all[first].profile.dictionary)
            end++;
        TRY(filter_totals_in(&reader, all + first, end - first));
    }
    return NULL;
}
