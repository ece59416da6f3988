// Reads the names and lines of a code object.
#include <string.h>

#include "runtime/python/lines.h"
#include "runtime/python/objects.h"

enum {
    CODE_IS_FUNCTION = 0x1, // CO_OPTIMIZED
    CODE_IS_NESTED = 0x10,
};

struct code {
    __u64 references; // the word before its type, where the piece starts
    __u64 piece[MAX_VIEW_WORDS];
};

static uint64_t field(const struct runtime *runtime, const struct code *code, uint32_t offset)
{
    return python_code_field(&runtime->plan.python, code->piece, offset);
}

/** Freed code keeps its fields, while what they point to is reused. It is on a list of its pool. */
static bool is_freed(const struct runtime *runtime, uint64_t address, uint64_t references)
{
    return !python_engine(runtime)->is_free_threaded &&
           (!references || (references ^ address) >> 14 == 0);
}

static bool read_code(struct runtime *runtime, const struct runtime_frame *frame, struct code *out)
{
    const struct python_plan *plan = &runtime->plan.python;
    struct remote *memory = runtime->memory;
    *out = (struct code){0};
    if (!remote_read(memory, frame->code + plan->code_start - sizeof out->references, out,
                     sizeof out->references + plan->code_len) ||
        (plan->code_type && field(runtime, out, plan->at.object.type) != plan->code_type) ||
        is_freed(runtime, frame->code, out->references))
        return false;
    uint64_t hash_at = field(runtime, out, plan->at.code.name) + plan->at.object.string_hash;
    uint64_t name_hash = plan->at.code.version ? 0 : remote_word(memory, hash_at);
    return python_code_check(plan, out->piece, name_hash) == frame->check;
}

static const char *read_text(struct runtime *runtime, uint64_t string, struct arena *arena)
{
    AUTO(buf_deinit) struct buf text = {0};
    return python_read_string(runtime, string, &text) ? arena_strdup(arena, buf_str(&text)) : NULL;
}

static bool ends_with(const char *text, const char *end)
{
    size_t len = strlen(text), end_len = strlen(end);
    return len >= end_len && !strcmp(text + len - end_len, end);
}

static const char *read_name(struct runtime *runtime, const struct runtime_frame *frame,
                             const struct code *code, struct arena *arena)
{
    const __auto_type at = &python_layout(runtime)->stack.code;
    if (at->qualified_name)
        return read_text(runtime, field(runtime, code, at->qualified_name), arena);

    uint64_t string = field(runtime, code, at->name);
    const char *name = read_text(runtime, string, arena);
    uint64_t kind = field(runtime, code, at->flags) & (CODE_IS_FUNCTION | CODE_IS_NESTED);
    if (!name || *name == '<' || kind != CODE_IS_FUNCTION || !runtime->own)
        return name;
    bool is_private = !strncmp(name, "__", 2) && !ends_with(name, "__");
    uint64_t found = python_find_method(runtime, frame->owner, frame->code, string, is_private);
    const char *qualified = read_text(runtime, found, arena);
    return qualified && ends_with(qualified, name) ? qualified : name;
}

bool python_describe(struct runtime *runtime, const struct runtime_frame *frame,
                     struct arena *arena, struct code_names *out)
{
    const __auto_type at = &python_layout(runtime)->stack.code;
    AUTO(buf_deinit) struct buf table = {0};
    struct code code;
    if (!read_code(runtime, frame, &code) ||
        !python_read_bytes(runtime, field(runtime, &code, at->lines), &table))
        return false;
    out->first_line = (uint32_t)field(runtime, &code, at->first_line);
    out->file = read_text(runtime, field(runtime, &code, at->file), arena);
    out->name = read_name(runtime, frame, &code, arena);
    out->lines = python_lines_decode(reader_of(table.data, table.len),
                                     python_engine(runtime)->minor, out->first_line, arena);
    // If the code is still there, so were its strings.
    return out->name && out->file && out->lines && read_code(runtime, frame, &code);
}

/** Where an ASCII string has its text, any other has a length, which reads as a byte or so. */
static const char *kept_text(const char text[KEPT_TEXT_SIZE], struct arena *arena)
{
    size_t len = 0;
    while (len < KEPT_TEXT_SIZE && text[len] >= ' ' && text[len] <= '~')
        len++;
    return len >= 2 && len < KEPT_TEXT_SIZE && !text[len] ? arena_strdup(arena, text) : NULL;
}

bool python_name_kept(const struct runtime_frame *frame, const struct kept_texts *texts,
                      struct arena *arena, struct named_frame *out)
{
    (void)frame;
    const char *file = kept_text(texts->text[1], arena);
    *out = (struct named_frame){.name = kept_text(texts->text[0], arena), .file = file ? file : ""};
    return out->name != NULL;
}
