#include "inproc/event_tally.h"

#include <string.h>

// Beyond this for one kind, new stacks count as lost.
enum {
    MAX_IDENTITY_BYTES = 32 << 20
};

// Where an event's count and amount go.
static const struct destination {
    enum pyro_kind kind;
    size_t first_column;
} destinations[EVENT_TYPE_COUNT] = {
    [EVENT_CPU] = {PYRO_CPU},           [EVENT_WALL] = {PYRO_WALL},
    [EVENT_ALLOC] = {PYRO_HEAP},        [EVENT_LOCK_WAIT] = {PYRO_LOCK},
    [EVENT_LOCK_HOLD] = {PYRO_LOCK, 2},
};

static struct event_sums *find_row(struct kind_tally *tally, const struct sample_event *sample)
{
    const void *identity = (const char *)sample + IDENTITY_OFFSET;
    size_t len = sample_event_size(sample) - IDENTITY_OFFSET;
    bool has_room =
        tally->identities.key_bytes < MAX_IDENTITY_BYTES && vec_reserve(&tally->rows, 1);
    uint32_t row = has_room ? intern_add(&tally->identities, identity, len)
                            : intern_find(&tally->identities, identity, len);
    if (row == tally->rows.len)
        tally->rows.items[tally->rows.len++] = (struct event_sums){0};
    return row == INTERN_NONE ? &tally->lost : &tally->rows.items[row];
}

// `sample` is NULL for what was lost.
static void add(struct event_tally *tally, enum event_type type, const struct sample_event *sample,
                double count, int64_t amount)
{
    struct destination to = destinations[type];
    if (!(tally->kinds & to.kind) || (count <= 0 && amount <= 0))
        return;
    struct kind_tally *of_kind = &tally->of_kind[kind_index(kind_of(to.kind))];
    struct event_sums *row = sample ? find_row(of_kind, sample) : &of_kind->lost;
    row->column[to.first_column] += MAX(count, 0);
    row->column[to.first_column + 1] += (double)MAX(amount, 0);
}

static void add_sample(struct event_tally *tally, const struct sample_event *sample)
{
    enum event_type type = sample->header.type;
    bool is_time = type == EVENT_CPU || type == EVENT_WALL;
    add(tally, type, sample, is_time ? sample->samples : sample_event_count(sample),
        sample->amount);
    if (type == EVENT_CPU)
        add(tally, EVENT_WALL, sample, sample->wall_samples, sample->extra);
}

void event_tallies_add(struct event_tally *tallies, struct sample_event *sample)
{
    for (struct event_tally *tally = tallies; tally; tally = tally->next)
        if (!tally->without_threads)
            add_sample(tally, sample);
    memset(sample->thread_name, 0, sizeof sample->thread_name);
    sample->tid = 0;
    for (struct event_tally *tally = tallies; tally; tally = tally->next)
        if (tally->without_threads)
            add_sample(tally, sample);
}

void event_tallies_add_lost(struct event_tally *tallies, enum event_type type, int64_t samples,
                            int64_t amount)
{
    for (struct event_tally *tally = tallies; tally; tally = tally->next)
        add(tally, type, NULL, (double)samples, amount);
}

void kind_tally_deinit(struct kind_tally *tally)
{
    intern_deinit(&tally->identities);
    vec_deinit(&tally->rows);
    *tally = (struct kind_tally){0};
}

void event_tally_deinit(struct event_tally *tally)
{
    for (size_t i = 0; i < KIND_COUNT; i++)
        kind_tally_deinit(&tally->of_kind[i]);
}
