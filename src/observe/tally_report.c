#include "observe/tally_report.h"

#include <string.h>

#include "inproc/kinds.h"
#include "profile/source_frame.h"
#include "runtime/plumbing.h"

/** What has become of a frame. */
struct placed {
    uint32_t location;
    uint32_t without_plumbing; // for where it is marked as an interpreter's; 0 if nothing is left
    bool is_used, is_labels, is_unnamed_kernel;
    uint8_t language;
};

struct report {
    const struct tally *tally;
    uint32_t kind;
    struct pyro_profile *profile;
    VEC(struct placed) frames;
    VEC(uint32_t) stack;
    VEC(struct label) labels;
};

static void report_deinit(struct report *report)
{
    vec_deinit(&report->frames);
    vec_deinit(&report->stack);
    vec_deinit(&report->labels);
}

/** In the order of the profile's columns. */
struct amount {
    int64_t count, ns;
};

static struct amount amount_of(const struct report *report, const struct tally_row *row)
{
    if (report->kind == PYRO_CPU)
        return (struct amount){row->samples, row->cpu_ns};
    if (report->kind == KIND_OFF_CPU)
        return (struct amount){row->waits, row->wait_ns};
    // A wall sample is a period of a thread's life, as in the modes that sample by the clock.
    int64_t period_ns = report->profile->period;
    return (struct amount){row->samples + (row->wait_ns + period_ns / 2) / period_ns,
                           row->cpu_ns + row->wait_ns};
}

static void mark_used_frames(struct report *report)
{
    for (uint32_t row = 0; row < report->tally->rows.len; row++) {
        size_t depth;
        const uint32_t *frames = tally_frames_of(report->tally, row, &depth);
        if (!amount_of(report, &report->tally->rows.items[row]).ns)
            continue;
        for (size_t i = 0; i < depth; i++) {
            struct placed *placed = &report->frames.items[frames[i] & TALLY_FRAME_MASK];
            placed->is_used = true;
            placed->language = MAX(placed->language, frames[i] >> TALLY_LANGUAGE_SHIFT);
        }
    }
}

// Texts are repaired, as the kernel cuts a process's name at 15 bytes, even inside a character.
static uint32_t locate_text(const struct report *report, const struct tally_frame *frame)
{
    struct pyro_profile *profile = report->profile;
    const char *text = intern_data(&report->tally->texts, frame->text);
    uint32_t string = profile_add_repaired(profile, text);
    if (frame->kind == FRAME_OF_FILE) {
        struct mapping file = {.limit = INT64_MAX, .file = string};
        return profile_add_location(profile, profile_add_mapping(profile, file), frame->address,
                                    NULL, 0);
    }
    struct function function = {.name = string, .start_line = (uint32_t)(frame->address >> 32)};
    if (frame->kind == FRAME_OF_SOURCE)
        function.file = profile_add_string(profile, text + strlen(text) + 1);
    struct line line = {profile_add_function(profile, function), (uint32_t)frame->address};
    return profile_add_location(profile, 0, 0, &line, 1);
}

static const char *name_of(const struct pyro_profile *profile, struct line line)
{
    return profile_string(profile, profile_function(profile, line.function)->name);
}

// Decides, by the names that native code has got, what of its frame is worth showing.
static void judge(struct pyro_profile *profile, struct placed *placed)
{
    const struct location *place = profile_location(profile, placed->location);
    placed->is_unnamed_kernel =
        place->line_count && !strcmp(name_of(profile, place->lines[0]), FRAME_KERNEL);
    struct line kept[MAX_INLINE_DEPTH];
    size_t count = 0;
    for (size_t i = 0; placed->language && i < MIN(place->line_count, ARRAY_LEN(kept)); i++)
        if (!runtime_is_plumbing(placed->language, name_of(profile, place->lines[i])))
            kept[count++] = place->lines[i];
    if (count)
        placed->without_plumbing =
            profile_add_location(profile, place->mapping, place->address, kept, count);
}

static struct pyro_error *locate_frames(struct report *report, struct symbolizer *symbolizer,
                                        int64_t deadline_ns)
{
    uint32_t count = intern_count(&report->tally->frames), code_count = 0;
    AUTO(arena_deinit) struct arena scratch = {0};
    struct code_address *addresses = arena_array(&scratch, struct code_address, count);
    uint32_t *named = arena_array(&scratch, uint32_t, count);
    if (!addresses || !named)
        return error_no_memory();
    for (uint32_t id = 0; id < count; id++) {
        const struct tally_frame *frame = intern_data(&report->tally->frames, id);
        struct placed *placed = &report->frames.items[id];
        if (!placed->is_used)
            continue;
        if (frame->kind == FRAME_OF_CODE)
            addresses[code_count++] = (struct code_address){frame->module, frame->address};
        else if (frame->kind == FRAME_OF_JIT)
            placed->location =
                jit_locate(frame->jit, frame->address, frame->moment, deadline_ns, report->profile);
        else if (frame->kind == FRAME_OF_LABELS)
            placed->is_labels = true;
        else
            placed->location = locate_text(report, frame);
    }
    TRY(symbolizer_locate(symbolizer, addresses, code_count, deadline_ns, report->profile, named));
    TRY(profile_error(report->profile));
    for (uint32_t id = 0; id < count; id++) {
        const struct tally_frame *frame = intern_data(&report->tally->frames, id);
        struct placed *placed = &report->frames.items[id];
        if (placed->is_used && frame->kind == FRAME_OF_CODE) {
            placed->location = *named++;
            judge(report->profile, placed);
        }
    }
    return NULL;
}

static bool take_labels(struct report *report, uint32_t id)
{
    const struct tally *tally = report->tally;
    const struct tally_frame *frame = intern_data(&tally->frames, id);
    const char *name = intern_data(&tally->texts, frame->text);
    for (const char *end = name + intern_len(&tally->texts, frame->text); name < end;) {
        const char *value = name + strlen(name) + 1;
        struct label label = {.key = profile_add_string(report->profile, name),
                              .text = profile_add_repaired(report->profile, value)};
        if (label.text && !vec_push(&report->labels, label))
            return false;
        name = value + strlen(value) + 1;
    }
    if (!frame->address)
        return true;
    struct label tid = {.key = profile_add_string(report->profile, LABEL_THREAD_ID),
                        .number = (int64_t)frame->address};
    return vec_push(&report->labels, tid);
}

static void add_sample(struct report *report, const uint32_t *locations, size_t depth,
                       struct amount amount)
{
    struct pyro_profile *profile = report->profile;
    profile_add_sample(profile, profile_add_stack(profile, locations, depth),
                       profile_add_labels(profile, report->labels.items, report->labels.len),
                       (int64_t[]){amount.count, amount.ns});
    report->labels.len = 0;
}

static struct pyro_error *add_row(struct report *report, uint32_t row)
{
    struct amount amount = amount_of(report, &report->tally->rows.items[row]);
    size_t depth, kept = 0;
    const uint32_t *frames = tally_frames_of(report->tally, row, &depth);
    if (!amount.ns)
        return NULL;
    if (!vec_resize(&report->stack, depth))
        return error_no_memory();
    uint32_t *stack = report->stack.items;
    for (size_t i = 0; i < depth; i++) {
        const struct placed *placed = &report->frames.items[frames[i] & TALLY_FRAME_MASK];
        if (placed->is_labels && !take_labels(report, frames[i]))
            return error_no_memory();
        // A run of kernel frames without names says no more than one does.
        bool repeats = placed->is_unnamed_kernel && kept && stack[kept - 1] == placed->location;
        uint32_t location =
            frames[i] > TALLY_FRAME_MASK ? placed->without_plumbing : placed->location;
        if (location && !repeats)
            stack[kept++] = location;
    }
    add_sample(report, stack, kept, amount);
    return NULL;
}

static void add_named_row(struct report *report, const char *name, struct tally_row row)
{
    struct amount amount = amount_of(report, &row);
    if (!amount.ns)
        return;
    uint32_t location = profile_add_named_location(report->profile, name, strlen(name));
    add_sample(report, &location, 1, amount);
}

struct pyro_error *tally_report(const struct tally *tally, uint32_t kind,
                                struct symbolizer *symbolizer, int64_t deadline_ns,
                                struct pyro_profile *profile)
{
    AUTO(report_deinit) struct report report = {tally, kind, profile};
    if (!vec_resize(&report.frames, intern_count(&tally->frames) + 1))
        return error_no_memory();
    mark_used_frames(&report);
    TRY(locate_frames(&report, symbolizer, deadline_ns));
    for (uint32_t row = 0; row < tally->rows.len; row++)
        TRY(add_row(&report, row));
    add_named_row(&report, FRAME_LOST, tally->lost);
    add_named_row(&report, FRAME_UNSAMPLED, (struct tally_row){.cpu_ns = tally->unsampled_ns});
    return profile_error(profile);
}
