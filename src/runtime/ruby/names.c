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
};

static bool read_code(struct runtime *runtime, uint64_t iseq_addr, struct code *out)
{
    struct mri_iseq iseq;
    remote_read(runtime->memory, iseq_addr, &iseq, sizeof iseq);
    out->body_addr = iseq.body;
    return (iseq.flags & MRI_INTERNAL_MASK) == MRI_ISEQ &&
           remote_read(runtime->memory, iseq.body, &out->body, sizeof out->body);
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
    int32_t line = (int32_t)code.body.first_line;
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
    if (!ruby_read_string(runtime, code.body.label, label, sizeof label))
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

// What a frame points to. The parts that it lacks are zero.
struct subject {
    struct mri_method method;
    struct mri_definition definition;
    struct code code;
};

static bool read_subject(struct runtime *runtime, const struct runtime_frame *frame,
                         struct subject *out)
{
    struct remote *memory = runtime->memory;
    bool is_method = frame->flags & RUBY_FRAME_IS_METHOD;
    uint32_t check = 0;
    *out = (struct subject){0};
    if (frame->owner) {
        remote_read(memory, frame->owner, &out->method, sizeof out->method);
        if ((out->method.flags & MRI_INTERNAL_MASK) != MRI_METHOD_ENTRY ||
            !remote_read(memory, out->method.definition, &out->definition, sizeof out->definition))
            return false;
        check = ruby_method_check(&out->method);
    }
    if (frame->code && (!read_code(runtime, frame->code, &out->code) ||
                        (is_method && out->definition.iseq != frame->code)))
        return false;
    return frame->check == (is_method ? check : check ^ ruby_code_check(&out->code.body));
}

bool ruby_describe(struct runtime *runtime, const struct runtime_frame *frame, struct arena *arena,
                   struct code_names *out)
{
    const struct ruby_process *process = runtime->own;
    struct subject subject;
    char prefix[RUBY_TEXT_SIZE] = "", name[RUBY_TEXT_SIZE];
    if (!process || !read_subject(runtime, frame, &subject) ||
        (frame->owner && !ruby_method_prefix(runtime, subject.method.owner, prefix)))
        return false;

    if (frame->code) {
        const struct code *code = &subject.code;
        if (!(out->name = read_name(runtime, *code, prefix, arena)) ||
            !(out->file = read_file(runtime, code->body.path, arena)))
            return false;
        out->first_line = read_first_line(runtime, *code);
        out->lines = ruby_lines_read(runtime, code->body_addr, &code->body, arena);
    } else if (ruby_read_id(runtime, process->symbols, subject.definition.id, name, sizeof name)) {
        out->name = arena_printf(arena, "%s%s", prefix, name);
    }
    // The collector may have freed or moved it meanwhile.
    return out->name && read_subject(runtime, frame, &subject);
}

uint32_t ruby_find_line(struct runtime *runtime, const struct code_names *names,
                        const struct runtime_frame *frame)
{
    (void)runtime;
    uint32_t line = names->lines ? ruby_lines_find(names->lines, frame->position) : 0;
    return line ? line : names->first_line;
}
