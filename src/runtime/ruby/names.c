#include "runtime/ruby/names.h"

#include "runtime/ruby/classes.h"
#include "runtime/ruby/lines.h"

enum {
    PATH_SIZE = 4096,
    MAX_NESTING = 64
};

struct code {
    uint64_t body_addr;
    struct mri_body body;
    struct mri_location location;
};

static bool read_code(struct runtime *runtime, uint64_t iseq_addr, struct code *out)
{
    struct mri_iseq iseq;
    remote_read(runtime->memory, iseq_addr, &iseq, sizeof iseq);
    out->body_addr = iseq.body;
    return (iseq.flags & MRI_INTERNAL_MASK) == MRI_ISEQ &&
           remote_read(runtime->memory, iseq.body, &out->body, sizeof out->body) &&
           remote_read(runtime->memory, iseq.body + ruby_layout_of(runtime)->walk.body_location,
                       &out->location, sizeof out->location);
}

static bool read_frames_code(struct runtime *runtime, const struct runtime_frame *frame,
                             struct code *out)
{
    return read_code(runtime, frame->code, out) &&
           ruby_code_check(&out->body, &out->location) == frame->check;
}

static bool is_clause(const struct code *code)
{
    return code->body.kind == MRI_ISEQ_RESCUE || code->body.kind == MRI_ISEQ_ENSURE;
}

static bool has_own_name(const struct code *code)
{
    return code->body.kind == MRI_ISEQ_METHOD || code->body.kind == MRI_ISEQ_CLASS ||
           code->body.kind == MRI_ISEQ_MAIN;
}

static uint64_t parent_of(struct runtime *runtime, const struct code *code)
{
    return remote_word(runtime->memory, code->body_addr + ruby_layout_of(runtime)->body_parent);
}

// A rescue or ensure clause is code of its own, but counts as part of the code around it.
static uint32_t read_first_line(struct runtime *runtime, struct code code)
{
    for (int i = 0; i < MAX_NESTING && is_clause(&code); i++)
        if (!read_code(runtime, parent_of(runtime, &code), &code))
            return 0;
    int32_t line = (int32_t)code.location.first_line;
    return (uint32_t)MAX(line, 0) >> ruby_layout_of(runtime)->first_line_is_tagged;
}

// Blocks, clauses and evaluated strings are named for the method, class or file that they are in.
static const char *read_name(struct runtime *runtime, struct code code, const char *prefix,
                             struct arena *arena)
{
    int blocks = 0;
    for (int i = 0; i < MAX_NESTING && !has_own_name(&code); i++) {
        blocks += code.body.kind == MRI_ISEQ_BLOCK;
        uint64_t parent = parent_of(runtime, &code);
        if (!parent)
            break;
        if (!read_code(runtime, parent, &code))
            return NULL;
    }
    char label[RUBY_TEXT_SIZE];
    if (!ruby_read_string(runtime, code.location.label, label, sizeof label))
        return NULL;
    if (blocks > 1)
        return arena_printf(arena, "block (%d levels) in %s%s", blocks, prefix, label);
    return arena_printf(arena, "%s%s%s", blocks ? "block in " : "", prefix, label);
}

// The path is a string, or a pair of it and the real path.
static const char *read_file(struct runtime *runtime, uint64_t path, struct arena *arena)
{
    char text[PATH_SIZE];
    bool found = ruby_read_string(runtime, path, text, sizeof text) ||
                 ruby_read_string(runtime, ruby_array_item(runtime, path, 0), text, sizeof text);
    return found ? arena_strdup(arena, text) : NULL;
}

static bool describe_code(struct runtime *runtime, const struct runtime_frame *frame,
                          const char *prefix, struct arena *arena, struct code_names *out)
{
    struct code code;
    if (!read_frames_code(runtime, frame, &code))
        return false;
    out->lines = ruby_lines_read(runtime, code.body_addr, code.body.words, arena);
    out->file = read_file(runtime, code.location.path, arena);
    out->name = read_name(runtime, code, prefix, arena);
    out->first_line = read_first_line(runtime, code);

    // The collector may have freed or moved it meanwhile.
    return out->name && out->file && read_frames_code(runtime, frame, &code);
}

bool ruby_describe(struct runtime *runtime, const struct runtime_frame *frame, struct arena *arena,
                   struct code_names *out)
{
    const struct ruby_process *process = runtime->own;
    char prefix[RUBY_TEXT_SIZE] = "", name[RUBY_TEXT_SIZE];
    if (!process || (frame->owner && !ruby_method_prefix(runtime, frame->owner, prefix)))
        return false;
    if (!(frame->flags & RUBY_FRAME_IS_C))
        return describe_code(runtime, frame, prefix, arena, out);
    return ruby_read_id(runtime, process->symbols, frame->code, name, sizeof name) &&
           (out->name = arena_printf(arena, "%s%s", prefix, name));
}

uint32_t ruby_find_line(struct runtime *runtime, const struct code_names *names,
                        const struct runtime_frame *frame)
{
    (void)runtime;
    // The pc is past the instruction that is running.
    bool has_run = frame->position && frame->position != RUBY_NO_POSITION;
    uint32_t line =
        names->lines && has_run ? ruby_lines_find(names->lines, frame->position - 1) : 0;
    return line ? line : names->first_line;
}
