#include "observe/interleave.h"

#include <string.h>
#include <xxhash.h>

#include "runtime/language.h"

void interleaver_note(struct interleaver *interleaver, const struct code_region *region,
                      uint64_t runtime_addr, uint64_t stack_end)
{
    const struct engine *engine = interleaver->runtime->engine;
    bool is_in_engine = region->binary && region->binary->engine == engine;
    interleaver->natives[interleaver->native_count++] = (struct native_frame){
        .stack_end = stack_end,
        .is_in_engine = is_in_engine,
        .is_generated = !region->binary || !strcmp(region->binary->path, "/dev/zero"),
        .is_loop = is_in_engine && engine_is_loop(engine, runtime_addr - region->bias),
    };
}

static uint32_t frame_id(struct interleaver *interleaver, const struct runtime_frame *frame)
{
    uint64_t seed = (uint64_t)interleaver->runtime->pid << 32 | interleaver->tally_serial;
    uint64_t hash = XXH3_64bits_withSeed(frame, offsetof(struct runtime_frame, anchor), seed);
    struct remembered_frame *known = &interleaver->remembered[hash % REMEMBERED_FRAMES];
    if (known->hash == hash)
        return known->frame;
    struct named_frame named;
    AUTO(arena_deinit) struct arena scratch = {0};
    if (!interpreters_name(interleaver->interpreters, interleaver->runtime, frame, &scratch,
                           &named))
        return tally_named_frame(interleaver->tally, FRAME_UNKNOWN);
    *known = (struct remembered_frame){hash, tally_source_frame(interleaver->tally, &named)};
    return known->frame;
}

/** A merge in progress. A group is the frames up to an entry, which one native call runs. */
struct merger {
    struct interleaver *interleaver;
    const struct runtime_frame *next, *entry, *end; // `entry` is the last of the next group
    uint32_t *out;
};

static void find_entry(struct merger *merger)
{
    merger->entry = merger->next;
    while (merger->entry + 1 < merger->end && !(merger->entry->flags & RUNTIME_FRAME_IS_ENTRY))
        merger->entry++;
}

static void emit_group(struct merger *merger)
{
    for (; merger->next <= merger->entry; merger->next++)
        if (!(merger->next->flags & RUNTIME_FRAME_IS_HIDDEN))
            *merger->out++ = frame_id(merger->interleaver, merger->next);
    find_entry(merger);
}

static size_t count_groups(const struct interpreted_stack *stack)
{
    size_t count = 1;
    for (size_t i = 0; i + 1 < stack->depth; i++)
        count += (stack->frames[i].flags & RUNTIME_FRAME_IS_ENTRY) != 0;
    return count;
}

/** Where the groups that have no anchor go. */
struct places {
    size_t idle_loops; // the innermost calls of the loop, which have no frame yet or none any more
    size_t last;       // the native frame by which all groups must have come
};

static struct places find_places(const struct interleaver *interleaver,
                                 const struct interpreted_stack *stack, bool is_native_whole)
{
    size_t count = interleaver->native_count, loops = 0, last_loop = count, last_own = count;
    for (size_t i = 0; i < count; i++) {
        loops += interleaver->natives[i].is_loop;
        last_loop = interleaver->natives[i].is_loop ? i : last_loop;
        last_own = interleaver->natives[i].is_in_engine ? i : last_own;
    }
    if (!is_native_whole || stack->ending != WALK_END)
        return (struct places){0, count};
    size_t groups = count_groups(stack);
    return (struct places){loops > groups ? loops - groups : 0, loops ? last_loop : last_own};
}

size_t interleave(struct interleaver *interleaver, const struct interpreted_stack *stack,
                  uint32_t *frames, bool *is_whole)
{
    struct native_frame *natives = interleaver->natives;
    for (size_t i = 0; i < interleaver->native_count; i++)
        natives[i].frame = frames[i];
    enum language_id language = interleaver->runtime->engine->language->id;
    struct places places = find_places(interleaver, stack, *is_whole);
    struct merger merger = {interleaver, stack->frames, NULL, stack->frames + stack->depth, frames};
    find_entry(&merger);
    *is_whole = stack->ending == WALK_END;

    for (size_t i = 0; i < interleaver->native_count; i++) {
        const struct native_frame *native = &natives[i];
        // What an interpreter's own compiler makes has no name but that of the frame that it runs.
        if (!native->is_loop && !native->is_generated)
            *merger.out++ = native->is_in_engine || merger.next == merger.end
                                ? tally_engine_frame(native->frame, language)
                                : native->frame;
        bool is_due = native->is_loop && !places.idle_loops;
        places.idle_loops -= native->is_loop && !is_due;
        while (merger.next < merger.end) {
            uint64_t anchor = merger.entry->anchor;
            if (i != places.last && (anchor ? anchor >= native->stack_end : !is_due))
                break;
            emit_group(&merger);
            is_due = false;
        }
        if (merger.next == merger.end && !*is_whole)
            break; // the callers that follow would skip the frames that did not fit
    }
    while (merger.next < merger.end)
        emit_group(&merger);
    return (size_t)(merger.out - frames);
}
