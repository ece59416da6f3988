#include "observe/tally.h"

#include <string.h>

#include "base/buf.h"

// Beyond these, new stacks count as lost: ever-new stacks must not use up memory.
enum {
    MAX_STACK_BYTES = 32 << 20,
    MAX_TEXT_BYTES = 16 << 20,
    MAX_STACKS = 500 * 1000,
    MAX_FRAMES = 500 * 1000
};

enum {
    MIN_UNSAMPLED_NS = 100 * 1000
};

static uint32_t add_frame(struct tally *tally, struct tally_frame frame)
{
    uint32_t count = intern_count(&tally->frames);
    if (count >= MAX_FRAMES)
        return intern_find(&tally->frames, &frame, sizeof frame);
    uint32_t id = intern_add(&tally->frames, &frame, sizeof frame);
    if (id == count && frame.kind == FRAME_OF_JIT)
        jit_ref(frame.jit);
    else if (id == count && frame.module)
        module_ref(frame.module);
    return id;
}

static uint32_t add_text_frame(struct tally *tally, enum tally_frame_kind kind, const void *text,
                               size_t len, uint64_t address)
{
    uint32_t id = tally->texts.key_bytes < MAX_TEXT_BYTES ? intern_add(&tally->texts, text, len)
                                                          : intern_find(&tally->texts, text, len);
    struct tally_frame frame = {.address = address, .kind = kind, .text = id};
    return id == INTERN_NONE ? TALLY_FULL : add_frame(tally, frame);
}

uint32_t tally_code_frame(struct tally *tally, struct module *module, uint64_t address)
{
    return add_frame(tally, (struct tally_frame){.module = module, address, FRAME_OF_CODE});
}

uint32_t tally_jit_frame(struct tally *tally, struct jit_code *jit, uint64_t runtime_addr,
                         uint32_t moment)
{
    return add_frame(
        tally, (struct tally_frame){.jit = jit, runtime_addr, FRAME_OF_JIT, .moment = moment});
}

uint32_t tally_file_frame(struct tally *tally, const char *path, uint64_t file_offset)
{
    return add_text_frame(tally, FRAME_OF_FILE, path, strlen(path), file_offset);
}

uint32_t tally_named_frame(struct tally *tally, const char *name)
{
    return add_text_frame(tally, FRAME_OF_NAME, name, strlen(name), 0);
}

uint32_t tally_source_frame(struct tally *tally, const struct named_frame *named)
{
    AUTO(buf_deinit) struct buf text = {0};
    buf_append(&text, named->name, strlen(named->name) + 1);
    buf_puts(&text, named->file ?: "");
    uint64_t lines = (uint64_t)named->first_line << 32 | named->line;
    return text.failed ? TALLY_FULL
                       : add_text_frame(tally, FRAME_OF_SOURCE, text.data, text.len, lines);
}

uint32_t tally_labels_frame(struct tally *tally, const void *packed, size_t len)
{
    return add_text_frame(tally, FRAME_OF_LABELS, packed, len, 0);
}

uint32_t tally_thread_frame(struct tally *tally, const char *name, pid_t tid)
{
    char packed[sizeof LABEL_THREAD_NAME + THREAD_NAME_SIZE] = LABEL_THREAD_NAME;
    size_t len = strnlen(name, THREAD_NAME_SIZE - 1);
    memcpy(packed + sizeof LABEL_THREAD_NAME, name, len);
    return add_text_frame(tally, FRAME_OF_LABELS, packed, sizeof LABEL_THREAD_NAME + len + 1,
                          (uint64_t)tid);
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

uint32_t tally_add_leaf(struct tally *tally, uint32_t row, const char *name)
{
    size_t depth;
    const uint32_t *frames = tally_frames_of(tally, row, &depth);
    AUTO_FREE uint32_t *longer = malloc((depth + 1) * sizeof *longer);
    if (!longer)
        return TALLY_FULL;
    memcpy(longer + 1, frames, depth * sizeof *frames);
    longer[0] = tally_named_frame(tally, name);
    return tally_stack(tally, longer, depth + 1);
}

static uint32_t copy_frame(struct tally *to, const struct tally *from, uint32_t id)
{
    const struct tally_frame *frame = intern_data(&from->frames, id);
    if (frame->kind == FRAME_OF_CODE || frame->kind == FRAME_OF_JIT)
        return add_frame(to, *frame);
    return add_text_frame(to, frame->kind, intern_data(&from->texts, frame->text),
                          intern_len(&from->texts, frame->text), frame->address);
}

uint32_t tally_copy_stack(struct tally *to, const struct tally *from, uint32_t row)
{
    size_t depth;
    const uint32_t *frames = tally_frames_of(from, row, &depth);
    AUTO_FREE uint32_t *copy = malloc(depth * sizeof *copy);
    if (!copy)
        return TALLY_FULL;
    for (size_t i = 0; i < depth; i++)
        copy[i] =
            copy_frame(to, from, frames[i] & TALLY_FRAME_MASK) | (frames[i] & ~TALLY_FRAME_MASK);
    return tally_stack(to, copy, depth);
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

static size_t bytes_of(const struct intern *table)
{
    return table->key_bytes + table->keys.len * sizeof(struct interned) +
           table->slot_count * sizeof(uint32_t);
}

size_t tally_bytes(const struct tally *tally)
{
    return bytes_of(&tally->frames) + bytes_of(&tally->texts) + bytes_of(&tally->stacks) +
           tally->rows.len * sizeof(struct tally_row);
}

void tally_deinit(struct tally *tally)
{
    for (uint32_t id = 0; id < intern_count(&tally->frames); id++) {
        const struct tally_frame *frame = intern_data(&tally->frames, id);
        if (frame->kind == FRAME_OF_JIT)
            jit_unref(frame->jit);
        else
            module_unref(frame->module);
    }
    intern_deinit(&tally->frames);
    intern_deinit(&tally->texts);
    intern_deinit(&tally->stacks);
    vec_deinit(&tally->rows);
    *tally = (struct tally){0};
}
