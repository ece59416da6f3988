#include "observe/tally.h"

#include <string.h>

#include "base/utf8.h"

// Beyond these, new stacks count as lost: ever-new stacks must not use up memory.
enum {
    MAX_STACK_BYTES = 32 << 20,
    MAX_STACKS = 500 * 1000,
    MAX_FRAMES = 500 * 1000
};

enum {
    MIN_UNSAMPLED_NS = 100 * 1000
};

enum frame_kind {
    FRAME_OF_CODE,
    FRAME_OF_FILE,
    FRAME_OF_NAME
};

struct frame {
    struct code_address code;
    uint32_t kind, text;
};

static uint32_t add_frame(struct tally *tally, struct frame frame)
{
    uint32_t count = intern_count(&tally->frames);
    if (count >= MAX_FRAMES)
        return intern_find(&tally->frames, &frame, sizeof frame);
    uint32_t id = intern_add(&tally->frames, &frame, sizeof frame);
    if (id == count && frame.code.module)
        module_ref(frame.code.module);
    return id;
}

static uint32_t add_text_frame(struct tally *tally, enum frame_kind kind, const char *text,
                               uint64_t address)
{
    uint32_t id = intern_add(&tally->texts, text, strlen(text));
    return id == INTERN_NONE ? TALLY_FULL
                             : add_frame(tally, (struct frame){{NULL, address}, kind, id});
}

uint32_t tally_code_frame(struct tally *tally, struct module *module, uint64_t address)
{
    return add_frame(tally, (struct frame){{module, address}, FRAME_OF_CODE, 0});
}

uint32_t tally_file_frame(struct tally *tally, const char *path, uint64_t file_offset)
{
    return add_text_frame(tally, FRAME_OF_FILE, path, file_offset);
}

uint32_t tally_named_frame(struct tally *tally, const char *name)
{
    return add_text_frame(tally, FRAME_OF_NAME, name, 0);
}

uint32_t tally_stack(struct tally *tally, const uint32_t *frames, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (frames[i] == TALLY_FULL)
            return TALLY_FULL;
    size_t size = depth * sizeof *frames;
    if (tally->stacks.key_bytes >= MAX_STACK_BYTES || tally->rows.len >= MAX_STACKS ||
        !vec_reserve(&tally->rows, 1))
        return intern_find(&tally->stacks, frames, size);
    uint32_t row = intern_add(&tally->stacks, frames, size);
    if (row == tally->rows.len)
        tally->rows.items[tally->rows.len++] = (struct tally_row){0};
    return row;
}

// Meets the claims of the rows with or without samples, in proportion if there is not enough.
static int64_t meet_claims(struct tally *tally, bool sampled, int64_t available_ns)
{
    int64_t claimed = 0, paid = 0;
    vec_each (row, &tally->rows)
        claimed += (row->samples > 0) == sampled ? row->claim_ns : 0;
    if (!claimed || available_ns <= 0)
        return 0;
    double share = MIN(1.0, (double)available_ns / (double)claimed);
    vec_each (row, &tally->rows) {
        int64_t ns = (row->samples > 0) == sampled ? (int64_t)(share * (double)row->claim_ns) : 0;
        row->cpu_ns += ns;
        paid += ns;
    }
    return paid;
}

int64_t tally_settle(struct tally *tally, int64_t missing_ns, int64_t unclaimed_limit_ns)
{
    // Timers and clocks never agree exactly, and a sliver of that is not worth a frame.
    int64_t sliver_ns = 0;
    vec_each (row, &tally->rows)
        sliver_ns += row->cpu_ns / 200;
    int64_t placed = meet_claims(tally, true, missing_ns);
    if (missing_ns - placed > sliver_ns)
        placed += meet_claims(tally, false, missing_ns - placed);
    int64_t unclaimed_ns = MIN(missing_ns, unclaimed_limit_ns) - placed;
    tally->unsampled_ns = unclaimed_ns > MAX(sliver_ns, MIN_UNSAMPLED_NS) ? unclaimed_ns : 0;
    return placed + tally->unsampled_ns;
}

static uint32_t locate_text(const struct tally *tally, const struct frame *frame,
                            struct pyro_profile *profile)
{
    // The kernel cuts a process's name at 15 bytes, which may be inside a character.
    AUTO(buf_deinit) struct buf text = {0};
    utf8_repair(&text, intern_data(&tally->texts, frame->text),
                intern_len(&tally->texts, frame->text));
    const char *repaired = buf_str(&text);
    if (frame->kind == FRAME_OF_NAME)
        return profile_add_named_location(profile, repaired, strlen(repaired));
    struct mapping file = {.limit = INT64_MAX, .file = profile_add_string(profile, repaired)};
    return profile_add_location(profile, profile_add_mapping(profile, file), frame->code.address,
                                NULL, 0);
}

// Fills `locations` with the location of each frame.
static struct pyro_error *locate_frames(const struct tally *tally, struct symbolizer *symbolizer,
                                        int64_t deadline_ns, struct pyro_profile *profile,
                                        uint32_t *locations)
{
    uint32_t count = intern_count(&tally->frames), code_count = 0;
    AUTO(arena_deinit) struct arena scratch = {0};
    struct code_address *addresses = arena_array(&scratch, struct code_address, count);
    uint32_t *named = arena_array(&scratch, uint32_t, count);
    if (!addresses || !named)
        return error_no_memory();
    for (uint32_t id = 0; id < count; id++) {
        const struct frame *frame = intern_data(&tally->frames, id);
        if (frame->kind == FRAME_OF_CODE)
            addresses[code_count++] = frame->code;
    }
    TRY(symbolizer_locate(symbolizer, addresses, code_count, deadline_ns, profile, named));
    for (uint32_t id = 0; id < count; id++) {
        const struct frame *frame = intern_data(&tally->frames, id);
        locations[id] =
            frame->kind == FRAME_OF_CODE ? *named++ : locate_text(tally, frame, profile);
    }
    return NULL;
}

static void add_row(struct pyro_profile *profile, const uint32_t *locations, size_t depth,
                    struct tally_row row)
{
    if (row.cpu_ns)
        profile_add_sample(profile, profile_add_stack(profile, locations, depth), 0,
                           (int64_t[]){row.samples, row.cpu_ns});
}

static void add_named_row(struct pyro_profile *profile, const char *name, struct tally_row row)
{
    if (row.cpu_ns)
        add_row(profile, &(uint32_t){profile_add_named_location(profile, name, strlen(name))}, 1,
                row);
}

static bool is_unnamed_kernel(const struct pyro_profile *profile, uint32_t location)
{
    const struct location *place = profile_location(profile, location);
    if (!place->line_count)
        return false;
    const struct function *function = profile_function(profile, place->lines[0].function);
    return !strcmp(profile_string(profile, function->name), FRAME_KERNEL);
}

// A run of kernel frames without names says no more than one does. Returns the depth that is left.
static size_t collapse_kernel(const struct pyro_profile *profile, uint32_t *stack, size_t depth)
{
    size_t kept = 0;
    for (size_t i = 0; i < depth; i++)
        if (!kept || stack[i] != stack[kept - 1] || !is_unnamed_kernel(profile, stack[i]))
            stack[kept++] = stack[i];
    return kept;
}

struct pyro_error *tally_report(const struct tally *tally, struct symbolizer *symbolizer,
                                int64_t deadline_ns, struct pyro_profile *profile)
{
    AUTO(vec_deinit) VEC(uint32_t) locations = {0};
    AUTO(vec_deinit) VEC(uint32_t) stack = {0};
    if (!vec_resize(&locations, intern_count(&tally->frames) + 1))
        return error_no_memory();
    TRY(locate_frames(tally, symbolizer, deadline_ns, profile, locations.items));
    TRY(profile_error(profile));
    for (uint32_t row = 0; row < tally->rows.len; row++) {
        const uint32_t *frames = intern_data(&tally->stacks, row);
        if (!vec_resize(&stack, intern_len(&tally->stacks, row) / sizeof *frames))
            return error_no_memory();
        for (size_t i = 0; i < stack.len; i++)
            stack.items[i] = locations.items[frames[i]];
        stack.len = collapse_kernel(profile, stack.items, stack.len);
        add_row(profile, stack.items, stack.len, tally->rows.items[row]);
    }
    add_named_row(profile, FRAME_LOST, tally->lost);
    add_named_row(profile, FRAME_UNSAMPLED, (struct tally_row){.cpu_ns = tally->unsampled_ns});
    return profile_error(profile);
}

void tally_deinit(struct tally *tally)
{
    for (uint32_t id = 0; id < intern_count(&tally->frames); id++)
        module_unref(((const struct frame *)intern_data(&tally->frames, id))->code.module);
    intern_deinit(&tally->frames);
    intern_deinit(&tally->texts);
    intern_deinit(&tally->stacks);
    vec_deinit(&tally->rows);
    *tally = (struct tally){0};
}
