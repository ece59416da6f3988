#include "store/block/label_index.h"

#include <string.h>

#include "base/intern.h"

struct posting {
    uint32_t pair, series;
};

struct encoder {
    struct intern pairs; // "NAME\0VALUE\0"
    VEC(struct posting) postings;
};

static void encoder_deinit(struct encoder *encoder)
{
    intern_deinit(&encoder->pairs);
    vec_deinit(&encoder->postings);
}

static struct pyro_error *add_series(struct encoder *encoder, struct reader labels, uint32_t series)
{
    while (reader_left(&labels)) {
        size_t start = labels.pos;
        read_cstr(&labels);
        read_cstr(&labels);
        if (labels.failed)
            break;
        uint32_t pair = intern_add(&encoder->pairs, labels.data + start, labels.pos - start);
        if (pair == INTERN_NONE || !vec_push(&encoder->postings, (struct posting){pair, series}))
            return error_no_memory();
    }
    return NULL;
}

static int compare_pairs(const void *left, const void *right, void *pairs)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    size_t len = MIN(intern_len(pairs, a), intern_len(pairs, b));
    return memcmp(intern_data(pairs, a), intern_data(pairs, b), len);
}

struct pyro_error *label_index_encode(const struct reader *series, uint32_t count, struct buf *out)
{
    AUTO(encoder_deinit) struct encoder encoder = {0};
    for (uint32_t id = 0; id < count; id++)
        TRY(add_series(&encoder, series[id], id));
    uint32_t pair_count = intern_count(&encoder.pairs);
    AUTO(arena_deinit) struct arena scratch = {0};
    uint32_t *order = arena_array(&scratch, uint32_t, pair_count);
    uint32_t *ends = arena_array(&scratch, uint32_t, pair_count + 1);
    uint32_t *members = arena_array(&scratch, uint32_t, encoder.postings.len);
    if (!order || !ends || !members)
        return error_no_memory();
    vec_each (posting, &encoder.postings)
        ends[posting->pair + 1]++;
    for (uint32_t pair = 0; pair < pair_count; pair++) {
        ends[pair + 1] += ends[pair];
        order[pair] = pair;
    }
    vec_each (posting, &encoder.postings)
        members[ends[posting->pair]++] = posting->series;
    qsort_r(order, pair_count, sizeof *order, compare_pairs, &encoder.pairs);

    buf_uleb(out, count);
    buf_uleb(out, pair_count);
    for (const uint32_t *pair = order; pair < order + pair_count; pair++) {
        buf_append(out, intern_data(&encoder.pairs, *pair), intern_len(&encoder.pairs, *pair));
        uint32_t first = *pair ? ends[*pair - 1] : 0;
        buf_uleb(out, ends[*pair] - first);
        for (uint32_t at = first; at < ends[*pair]; at++)
            buf_uleb(out, members[at] - (at > first ? members[at - 1] : 0));
    }
    return buf_error(out);
}

// Returns 0 if so many things cannot follow.
static uint32_t read_count(struct reader *r)
{
    uint64_t count = read_uleb(r);
    r->failed |= count > MIN(reader_left(r), INT32_MAX);
    return r->failed ? 0 : (uint32_t)count;
}

static struct pyro_error *read_pair(struct label_index *index, struct reader *r,
                                    struct arena *arena, struct label_pair *pair)
{
    pair->label.name = read_cstr(r);
    pair->label.value = read_cstr(r);
    uint32_t count = read_count(r), *members = arena_array(arena, uint32_t, count);
    if (!members)
        return error_no_memory();
    pair->series = members;
    for (uint64_t series = 0; pair->count < count; pair->count++) {
        series += read_uleb(r);
        if ((r->failed |= series >= index->series_count))
            break;
        members[pair->count] = (uint32_t)series;
        index->starts[series + 2]++;
    }
    return NULL;
}

struct pyro_error *label_index_decode(struct label_index *index, struct reader *encoded,
                                      struct arena *arena)
{
    index->series_count = read_count(encoded);
    index->pair_count = read_count(encoded);
    index->pairs = arena_array(arena, struct label_pair, index->pair_count);
    index->starts = arena_array(arena, uint32_t, index->series_count + 2);
    if (!index->pairs || !index->starts)
        return error_no_memory();
    for (uint32_t pair = 0; pair < index->pair_count; pair++)
        TRY(read_pair(index, encoded, arena, &index->pairs[pair]));
    // Each start lies one place too high, and filling its series moves it into the next one's.
    for (uint32_t series = 0; series < index->series_count; series++)
        index->starts[series + 2] += index->starts[series + 1];
    index->of_series = arena_array(arena, uint32_t, index->starts[index->series_count + 1]);
    if (!index->of_series)
        return error_no_memory();
    for (uint32_t pair = 0; pair < index->pair_count; pair++)
        for (uint32_t i = 0; i < index->pairs[pair].count; i++)
            index->of_series[index->starts[index->pairs[pair].series[i] + 1]++] = pair;
    return NULL;
}

struct pyro_error *label_index_get(const struct label_index *index, uint32_t series,
                                   label_list *out)
{
    out->len = 0;
    for (uint32_t at = index->starts[series]; at < index->starts[series + 1]; at++)
        if (!vec_push(out, index->pairs[index->of_series[at]].label))
            return error_no_memory();
    return NULL;
}

uint32_t label_index_end_of_name(const struct label_index *index, uint32_t first)
{
    uint32_t end = first + 1;
    while (end < index->pair_count &&
           !strcmp(index->pairs[end].label.name, index->pairs[first].label.name))
        end++;
    return end;
}

struct pyro_error *label_filter_ask(const struct label_filter *filter, struct series_label label,
                                    bool *is_admitted)
{
    *is_admitted = true;
    for (size_t i = 0; i < filter->name_count; i++)
        if (!strcmp(filter->names[i], label.name))
            return filter->admits(filter->context, label, is_admitted);
    return NULL;
}

static uint32_t find_name(const struct label_index *index, const char *name)
{
    uint32_t low = 0, high = index->pair_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (strcmp(index->pairs[middle].label.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pyro_error *label_index_filter(const struct label_index *index,
                                      const struct label_filter *filter, bool *is_refused)
{
    AUTO_FREE bool *is_admitted = malloc(index->series_count + 1);
    if (!is_admitted)
        return error_no_memory();
    for (size_t i = 0; i < filter->name_count; i++) {
        const char *name = filter->names[i];
        bool verdict;
        TRY(filter->admits(filter->context, (struct series_label){name, ""}, &verdict));
        memset(is_admitted, verdict, index->series_count);
        for (const struct label_pair *pair = index->pairs + find_name(index, name);
             pair < index->pairs + index->pair_count && !strcmp(pair->label.name, name); pair++) {
            TRY(filter->admits(filter->context, pair->label, &verdict));
            for (uint32_t at = 0; at < pair->count; at++)
                is_admitted[pair->series[at]] = verdict;
        }
        for (uint32_t series = 0; series < index->series_count; series++)
            is_refused[series] |= !is_admitted[series];
    }
    return NULL;
}
