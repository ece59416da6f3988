#include "runtime/php/names.h"

#include <string.h>

#include "base/utf8.h"

/** A frame's strings. Those that it does not have are "". */
struct texts {
    const char *code, *owner, *file;
};

static enum php_kind kind_of(const struct runtime_frame *frame)
{
    return (frame->flags >> PHP_KIND_SHIFT) & PHP_KIND_MASK;
}

static uint32_t line_of(const struct runtime_frame *frame)
{
    return (frame->flags >> PHP_FIRST_LINE_SHIFT) + (frame->position & PHP_LINE_MASK);
}

// Returns the digest, or 0 if there is no such string.
static uint32_t read_text(struct remote *memory, uint64_t runtime_addr, struct arena *arena,
                          const char **out)
{
    *out = "";
    struct php_string string;
    if (!runtime_addr || !remote_read(memory, runtime_addr, &string, sizeof string) ||
        !php_is_text(&string))
        return 0;
    char *text = arena_calloc(arena, string.len + 1, 1);
    if (!text || !remote_read(memory, runtime_addr + sizeof string, text, string.len))
        return 0;
    *out = text;

    struct php_tail tail = {0};
    size_t len = MIN(string.len, sizeof tail);
    memcpy(&tail, text + string.len - len, len);
    return php_digest(&tail, string.len);
}

static bool read_texts(struct remote *memory, const struct runtime_frame *frame,
                       struct arena *arena, struct texts *out)
{
    uint32_t code = read_text(memory, frame->code, arena, &out->code);
    uint32_t owner = read_text(memory, frame->owner, arena, &out->owner);
    uint32_t file = read_text(memory, php_file_of(frame), arena, &out->file);
    return code && php_check(code, owner, file) == frame->check;
}

// The name of an anonymous class goes on after a NUL, with its file, and so ends there.
static const char *name_of(enum php_kind kind, const struct texts *texts, struct arena *arena)
{
    if (kind != PHP_NAMED)
        return kind == PHP_MAIN ? "{main}" : kind == PHP_EVAL ? "eval" : "include";
    // PHP adds the namespace to this name, or from 8.4 the file and the line.
    const char *function = strstr(texts->code, "{closure") ? "{closure}" : texts->code;
    return arena_printf(arena, "%s%s%s", texts->owner, *texts->owner ? "::" : "", function);
}

static bool describe_read(struct runtime *runtime, const struct runtime_frame *frame,
                          struct arena *arena, struct code_names *out)
{
    AUTO(arena_deinit) struct arena scratch = {0};
    struct texts texts;
    if (!read_texts(runtime->memory, frame, &scratch, &texts))
        return false;
    *out = (struct code_names){.name = name_of(kind_of(frame), &texts, arena),
                               .file = *texts.file ? arena_strdup(arena, texts.file) : NULL,
                               .first_line = frame->flags >> PHP_FIRST_LINE_SHIFT};
    return out->name != NULL;
}

// Reading the pages from here makes them resident, so the next sample will not need this.
static bool describe_unread(struct runtime *runtime, const struct runtime_frame *unread,
                            struct arena *arena, struct code_names *out)
{
    struct walk walk = {.memory = (uintptr_t)runtime->memory};
    struct php_call call = {
        .function = unread->code, .op = unread->owner, .caller = kind_of(unread) == PHP_UNREAD};
    struct runtime_frame frame = {0};
    uint32_t *line = arena_alloc(arena, sizeof *line);
    if (!line || !php_read_code(&runtime->plan.php.layout, &walk, &call, 0, &frame) ||
        !describe_read(runtime, &frame, arena, out))
        return false;
    *line = line_of(&frame);
    out->lines = line;
    return true;
}

bool php_describe(struct runtime *runtime, const struct runtime_frame *frame, struct arena *arena,
                  struct code_names *out)
{
    return kind_of(frame) >= PHP_UNREAD ? describe_unread(runtime, frame, arena, out)
                                        : describe_read(runtime, frame, arena, out);
}

uint32_t php_find_line(struct runtime *runtime, const struct code_names *names,
                       const struct runtime_frame *frame)
{
    (void)runtime;
    return names->lines ? *(const uint32_t *)names->lines : line_of(frame);
}

// A text that was too long to keep may have been cut inside a character.
static const char *kept_text(const struct kept_texts *kept, int which, struct arena *arena)
{
    AUTO(buf_deinit) struct buf valid = {0};
    utf8_repair(&valid, kept->text[which], strnlen(kept->text[which], KEPT_TEXT_SIZE));
    return arena_strdup(arena, buf_str(&valid));
}

bool php_name_kept(const struct runtime_frame *frame, const struct kept_texts *kept,
                   struct arena *arena, struct named_frame *out)
{
    struct texts texts = {kept_text(kept, PHP_CODE_TEXT, arena),
                          kept_text(kept, PHP_OWNER_TEXT, arena),
                          kept_text(kept, PHP_FILE_TEXT, arena)};
    if (!texts.code || !texts.owner || !texts.file)
        return false;
    *out = (struct named_frame){name_of(kind_of(frame), &texts, arena), texts.file,
                                frame->flags >> PHP_FIRST_LINE_SHIFT, line_of(frame)};
    return out->name != NULL;
}
