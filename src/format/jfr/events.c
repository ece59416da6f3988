// From a recording's events to the samples of one profile per kind.
#include "base/clock.h"
#include "format/bounds.h"
#include "format/jfr.h"
#include "format/jfr/labels.h"
#include "format/jfr/settings.h"
#include "format/jfr/stacks.h"

enum kind {
    KIND_CPU,
    KIND_WALL,
    KIND_IN_NEW_TLAB,
    KIND_OUTSIDE_TLAB,
    KIND_ALLOCATION_SAMPLE,
    KIND_MUTEX,
    KIND_BLOCK,
    KIND_LIVE,
    KIND_MALLOC,
    KINDS
};

// Pyroscope's type IDs. Where there are two columns, the first counts events, and the second sums
// their field `amount`.
static const struct kind_description {
    const char *event_class, *name;
    const char *columns[2][2], *period[2];
    enum jfr_role amount;
} kinds[KINDS] = {
    // clang-format off
    [KIND_CPU] = {"jdk.ExecutionSample", "process_cpu",
        {{"cpu", "nanoseconds"}}, {"cpu", "nanoseconds"}},
    [KIND_WALL] = {"profiler.WallClockSample", "wall",
        {{"wall", "nanoseconds"}}, {"wall", "nanoseconds"}},
    [KIND_IN_NEW_TLAB] = {"jdk.ObjectAllocationInNewTLAB", "memory",
        {{"alloc_in_new_tlab_objects", "count"}, {"alloc_in_new_tlab_bytes", "bytes"}},
        {"space", "bytes"}, JFR_TLAB_SIZE},
    [KIND_OUTSIDE_TLAB] = {"jdk.ObjectAllocationOutsideTLAB", "memory",
        {{"alloc_outside_tlab_objects", "count"}, {"alloc_outside_tlab_bytes", "bytes"}},
        {"space", "bytes"}, JFR_ALLOCATION_SIZE},
    [KIND_ALLOCATION_SAMPLE] = {"jdk.ObjectAllocationSample", "memory",
        {{"alloc_sample_objects", "count"}, {"alloc_sample_bytes", "bytes"}},
        {"space", "bytes"}, JFR_WEIGHT},
    [KIND_MUTEX] = {"jdk.JavaMonitorEnter", "mutex",
        {{"contentions", "count"}, {"delay", "nanoseconds"}}, {"mutex", "count"}, JFR_DURATION},
    [KIND_BLOCK] = {"jdk.ThreadPark", "block",
        {{"contentions", "count"}, {"delay", "nanoseconds"}}, {"block", "count"}, JFR_DURATION},
    [KIND_LIVE] = {"profiler.LiveObject", "memory",
        {{"live", "count"}}, {"objects", "count"}},
    [KIND_MALLOC] = {"profiler.Malloc", "memory",
        {{"malloc_objects", "count"}, {"malloc_bytes", "bytes"}}, {"", ""}, JFR_SIZE},
    // clang-format on
};

struct output {
    struct pyro_profile *profile; // NULL until the first event
    struct jfr_stacks stacks;
    struct jfr_labels labels;
};

struct jfr_reader {
    struct jfr_snapshot snapshot;
    struct jfr_settings settings;
    int64_t given_period_ns, start_ns, end_ns;
    size_t frames_left;
    struct output outputs[KINDS];
    struct buf state;

    struct jfr_chunk *chunk; // the one that is being read
};

static void jfr_reader_deinit(struct jfr_reader *r)
{
    for (struct output *output = r->outputs; output < r->outputs + KINDS; output++) {
        profile_destroy(output->profile);
        jfr_stacks_deinit(&output->stacks);
        jfr_labels_deinit(&output->labels);
    }
    jfr_snapshot_deinit(&r->snapshot);
    buf_deinit(&r->state);
}

static int64_t period_of(const struct jfr_reader *r, enum kind kind)
{
    if (kind != KIND_CPU && kind != KIND_WALL)
        return 0;
    if (r->given_period_ns)
        return r->given_period_ns;
    return kind == KIND_CPU ? jfr_cpu_period_ns(&r->settings) : jfr_wall_period_ns(&r->settings);
}

static struct pyro_error *create_profile(struct jfr_reader *r, enum kind kind)
{
    TRY(profile_create(&r->outputs[kind].profile));
    struct pyro_profile *profile = r->outputs[kind].profile;
    const struct kind_description *description = &kinds[kind];
    for (size_t i = 0; i < 2 && description->columns[i][0]; i++)
        profile_add_type(profile, description->columns[i][0], description->columns[i][1]);
    profile->period_type.type = profile_add_string(profile, description->period[0]);
    profile->period_type.unit = profile_add_string(profile, description->period[1]);
    profile->period = period_of(r, kind);
    return profile_error(profile);
}

static struct pyro_error *add_sample(struct jfr_reader *r, enum kind kind,
                                     const struct jfr_record *event, int64_t first, int64_t second)
{
    struct output *output = &r->outputs[kind];
    if (!output->profile)
        TRY(create_profile(r, kind));
    struct pyro_profile *profile = output->profile;
    uint32_t stack, labels, engine = profile_add_string(profile, r->settings.engine);
    TRY(jfr_stack_of(&output->stacks, r->chunk, event, profile, &r->frames_left, &stack));
    if (stack == INTERN_NONE)
        return NULL;
    TRY(jfr_labels_of(&output->labels, &r->snapshot, event, engine, profile, &r->frames_left,
                      &labels));
    profile_add_sample(profile, stack, labels, (int64_t[]){first, second});
    return NULL;
}

// Returns a field times a ratio. A negative one, which Java's long can be, counts as nothing.
static int64_t scaled(uint64_t field, int64_t numerator, uint64_t denominator)
{
    unsigned __int128 exact = ((unsigned __int128)field * (uint64_t)numerator + denominator / 2);
    exact /= denominator;
    return field > INT64_MAX ? 0 : exact > INT64_MAX ? INT64_MAX : (int64_t)exact;
}

// Sampling by the wall clock also tells where CPU time went, from the threads that were running.
static struct pyro_error *add_timer_sample(struct jfr_reader *r, enum kind kind,
                                           const struct jfr_record *event)
{
    r->state.len = 0;
    jfr_text(r->chunk, event, JFR_STATE, &r->state);
    bool by_wall_clock = jfr_engine_is_wall(&r->settings);
    bool is_cpu = kind == KIND_CPU ? strcmp(buf_str(&r->state), "STATE_SLEEPING") != 0
                                   : by_wall_clock && !strcmp(buf_str(&r->state), "STATE_RUNNABLE");
    uint64_t samples = event->fields[JFR_SAMPLES] ? jfr_number(event, JFR_SAMPLES) : 1;
    if (is_cpu)
        TRY(add_sample(r, KIND_CPU, event, scaled(samples, period_of(r, KIND_CPU), 1), 0));
    if (kind == KIND_WALL || by_wall_clock)
        TRY(add_sample(r, KIND_WALL, event, scaled(samples, period_of(r, KIND_WALL), 1), 0));
    return buf_error(&r->state);
}

static struct pyro_error *read_event(struct jfr_reader *r, enum kind kind,
                                     const struct jfr_class *class, struct jfr_event *event)
{
    struct jfr_record record;
    jfr_read_value(r->chunk, &event->fields, class, &record);
    if (event->fields.failed)
        return jfr_fault(r->chunk, "event", event->start);
    if (kind == KIND_CPU || kind == KIND_WALL)
        return add_timer_sample(r, kind, &record);
    enum jfr_role role = kinds[kind].amount;
    uint64_t amount = jfr_number(&record, role);
    return add_sample(r, kind, &record, 1,
                      role == JFR_DURATION ? scaled(amount, NS_PER_SEC, r->chunk->ticks_per_second)
                                           : scaled(amount, 1, 1));
}

static struct pyro_error *read_events(struct jfr_reader *r)
{
    const struct jfr_class *classes[KINDS] = {0};
    vec_each (class, &r->chunk->classes)
        for (enum kind kind = 0; kind < KINDS; kind++)
            if (!strcmp(class->name, kinds[kind].event_class))
                classes[kind] = class;
    struct reader events = jfr_events(r->chunk);
    for (struct jfr_event event; jfr_next_event(&events, &event);)
        for (enum kind kind = 0; kind < KINDS; kind++)
            if (classes[kind] && classes[kind]->id == event.class_id)
                TRY(read_event(r, kind, classes[kind], &event));
    // Without steps left, what was looked up may have seemed to be absent.
    return r->chunk->steps_left ? NULL : jfr_fault(r->chunk, "chunk", r->chunk->start);
}

static struct pyro_error *read_chunk(struct jfr_reader *r, struct jfr_chunk *chunk)
{
    r->chunk = chunk;
    if (chunk->time_ns) {
        r->start_ns = r->start_ns ? MIN(r->start_ns, chunk->time_ns) : chunk->time_ns;
        r->end_ns = MAX(r->end_ns, add_saturating(chunk->time_ns, chunk->duration_ns));
    }
    for (enum kind kind = 0; kind < KINDS; kind++) // keys mean nothing outside their chunk
        jfr_stacks_deinit(&r->outputs[kind].stacks);
    TRY(jfr_settings_update(&r->settings, chunk));
    return read_events(r);
}

static struct pyro_error *hand_over(struct jfr_reader *r, profile_list *out)
{
    for (enum kind kind = 0; kind < KINDS; kind++)
        if (r->outputs[kind].profile)
            TRY(profile_error(r->outputs[kind].profile));
    if (!vec_reserve(out, KINDS))
        return error_no_memory();
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct pyro_profile **profile = &r->outputs[kind].profile;
        if (!*profile || !profile_sample_count(*profile))
            continue;
        (*profile)->time_ns = r->start_ns;
        (*profile)->duration_ns = r->end_ns - r->start_ns;
        TRY(profile_list_take(out, kinds[kind].name, profile));
    }
    return NULL;
}

struct pyro_error *jfr_read(const void *data, size_t len, const struct jfr_options *options,
                            profile_list *out)
{
    AUTO(jfr_reader_deinit) struct jfr_reader r = {.frames_left = kept_frame_allowance(len)};
    if (options) {
        r.given_period_ns = options->period_ns;
        TRY(jfr_snapshot_init(&r.snapshot, options->labels, options->labels_len));
    }
    for (size_t start = 0; start < len;) {
        AUTO(jfr_chunk_deinit) struct jfr_chunk chunk = {0};
        TRY(jfr_chunk_init(&chunk, data, len, start));
        TRY(read_chunk(&r, &chunk));
        start = chunk.end;
    }
    return hand_over(&r, out);
}
